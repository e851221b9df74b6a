// Buildjar compiles the bridge against the Spark in SPARK_HOME and writes bridge.jar.
// The same sources and JDK release give the same bytes.
package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

func main() {
	log.SetFlags(0)
	if err := build(); err != nil {
		log.Fatal("buildjar: ", err)
	}
}

func build() error {
	home := os.Getenv("SPARK_HOME")
	if home == "" {
		return errors.New("set SPARK_HOME to the oldest Spark that the bridge supports, 3.5")
	}
	sources, err := filepath.Glob("bridge/*.java")
	if err != nil {
		return err
	}
	classes, err := os.MkdirTemp("", "bridge-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(classes)
	// Concatenation by invokedynamic is slow to start, and its code varies between patch releases of javac.
	javac := exec.Command("javac", append([]string{
		"--release", "17", "-encoding", "UTF-8", "-proc:none", "-XDstringConcat=inline", "-Xlint:all,-path,-classfile", "-Werror",
		"-classpath", filepath.Join(home, "jars", "*"), "-d", classes,
	}, sources...)...)
	javac.Stdout, javac.Stderr = os.Stdout, os.Stderr
	if err := javac.Run(); err != nil {
		return fmt.Errorf("javac: %w", err)
	}

	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	// The sources go in too, which lets a test without Java see that the jar is stale.
	if err := errors.Join(add(archive, os.DirFS(classes), "quarry/bridge/*.class"), add(archive, os.DirFS("."), "bridge/*.java"), archive.Close()); err != nil {
		return err
	}
	return os.WriteFile("bridge.jar", jar.Bytes(), 0o666)
}

func add(archive *zip.Writer, files fs.FS, pattern string) error {
	names, err := fs.Glob(files, pattern)
	if err != nil {
		return err
	}
	for _, name := range names {
		contents, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
		if err != nil {
			return err
		}
		if _, err := entry.Write(contents); err != nil {
			return err
		}
	}
	return nil
}
