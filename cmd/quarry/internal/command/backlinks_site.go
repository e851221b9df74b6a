package command

import (
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quarry/quarry/cmd/quarry/internal/frame"
)

// A site is the pages among the inputs.
type site struct {
	pages []string
	// paths holds the parts of each page's whole path, and root those of the deepest folder that holds all the inputs.
	paths  [][]string
	root   []string
	others int
}

func listSite(r *frame.Run) (s site, err error) {
	for _, input := range r.Inputs {
		if input == "-" {
			s.pages, s.paths = append(s.pages, input), append(s.paths, nil)
			continue
		}
		files, err := r.Session.Files().List(input)
		if err != nil {
			return s, err
		}
		for _, file := range files {
			if file.Name != input && !isPage(file.Name) {
				s.others++
				continue
			}
			parts := pathParts(file.Path)
			// What the listing added to a folder's name, or matched by a glob, is part of the address.
			below := max(1, len(pathParts(file.Name))-len(pathParts(fixedFolder(input))))
			s.addRoot(parts[:max(0, len(parts)-below)])
			s.pages, s.paths = append(s.pages, file.Name), append(s.paths, parts)
		}
	}
	return s, nil
}

func pathParts(name string) []string {
	return slices.DeleteFunc(strings.Split(path.Clean(filepath.ToSlash(name)), "/"), func(part string) bool { return part == "" || part == "." })
}

// fixedFolder returns a path up to its first part with a wildcard.
func fixedFolder(input string) string {
	if at := strings.IndexAny(input, "*?["); at >= 0 {
		if _, err := os.Lstat(input); err != nil {
			input, _ = filepath.Split(input[:at])
		}
	}
	return input
}

func (s *site) addRoot(folder []string) {
	if s.root == nil {
		s.root = folder
	}
	shared := 0
	for shared < min(len(s.root), len(folder)) && s.root[shared] == folder[shared] {
		shared++
	}
	s.root = s.root[:shared]
}

// addresses returns the URL of each page. Standard input is at the base itself, as is a lone page if the base names one.
func (s *site) addresses(base *url.URL) (addresses []string) {
	for _, parts := range s.paths {
		address := *base
		if parts != nil && (len(s.paths) > 1 || !isPage(base.Path)) {
			folder := base.Path
			if isPage(folder) {
				folder = path.Dir(folder)
			}
			address.Path = path.Join("/", folder, uncompressedName(path.Join(parts[len(s.root):]...)))
			address.RawQuery = ""
		}
		addresses = append(addresses, address.String())
	}
	return addresses
}

// uncompressedName returns the name that a file had before it was compressed.
func uncompressedName(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
}

func isPage(name string) bool {
	return slices.Contains([]string{".html", ".htm", ".xhtml"}, strings.ToLower(path.Ext(uncompressedName(name))))
}
