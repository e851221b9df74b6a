package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/quarry/quarry/cmd/quarry/internal/browsertest"
	"github.com/quarry/quarry/cmd/quarry/internal/frame"
	"github.com/quarry/quarry/internal/testkit"
)

// enterCopyOfExamples makes the test's folder one that holds the examples, as a checkout does.
func enterCopyOfExamples(t *testing.T) {
	root := testkit.Root(t)
	folder := t.TempDir()
	testkit.Check(t, os.CopyFS(filepath.Join(folder, "examples"), os.DirFS(filepath.Join(root, "examples"))))
	t.Chdir(folder)
}

// shell runs a script in which quarry is this package's command.
func shell(t *testing.T, script string) {
	t.Helper()
	if _, err := exec.LookPath("bash"); err != nil {
		testkit.Skip(t, "bash is not on the PATH")
	}
	output, err := exec.CommandContext(t.Context(), "bash", "-e", "-c", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s\n%v: %s", script, err, output)
	}
}

// openReport runs a command line with --report, and opens the page.
func openReport(t *testing.T, browser *browsertest.Browser, line string) {
	t.Helper()
	page := filepath.Join(t.TempDir(), "page.html")
	shell(t, line+" --report "+page)
	if info, err := os.Stat(page); err != nil || info.Size() > 2e6 {
		t.Fatalf("%s: the page is missing or over 2 MB: %v", line, err)
	}
	browser.Open(t, page)
}

func expectInPage(t *testing.T, browser *browsertest.Browser, expression, want string) {
	t.Helper()
	if got := browser.Evaluate(t, expression); got != want || len(browser.Faults) > 0 {
		t.Errorf("%s is %s, want %s; faults: %q", expression, got, want, browser.Faults)
	}
}

func TestReports(t *testing.T) {
	browser := browsertest.Start(t)
	enterCopyOfExamples(t)
	t.Run("of every example", func(t *testing.T) {
		for _, c := range frame.Commands() {
			for _, example := range c.Examples {
				openReport(t, browser, example)
				expectInPage(t, browser, `[document.querySelector("h1").innerText.length > 9, /NaN|ZgotmplZ/.test(document.body.innerHTML)]`, "[true,false]")
			}
		}
	})
	t.Run("controls", func(t *testing.T) { testControls(t, browser) })
	t.Run("text stays text", func(t *testing.T) { testMarkup(t, browser) })
}

func testControls(t *testing.T, browser *browsertest.Browser) {
	const prelude = `$ = (query) => document.querySelector(query);
		set = (query, value) => { $(query).value = value; $(query).dispatchEvent(new Event("input", {bubbles: true})) };
		shown = () => [...document.querySelectorAll(".listing .rows tbody tr:not([hidden])")].map((row) => row.cells[0].innerText);`
	openReport(t, browser, "quarry wordcount examples/quarry.txt --stop-words")
	browser.Evaluate(t, prelude)
	expectInPage(t, browser, `set("[type=search]", "STONE"); shown()`, `["stone","limestone","sandstone"]`)
	expectInPage(t, browser, `set("[type=number]", 2); shown()`, `["stone","limestone"]`)
	expectInPage(t, browser, `$(".listing th button").click(); shown()`, `["limestone","stone"]`)

	openReport(t, browser, "quarry generate points --rows 500 -k 6 --spread 2 | quarry kmeans - -k 6 --init random --restarts 1")
	browser.Evaluate(t, prelude+`picture = () => $(".dots").innerHTML + [...$(".centres").children].map((centre) => centre.style.translate); last = picture()`)
	expectInPage(t, browser, `set(".stepper input", 0); last === picture()`, "false")
	expectInPage(t, browser, `set(".stepper input", 99); last === picture()`, "true")

	// The first tricluster of these triples has one cell of four empty, and the others are full pairs.
	testkit.Check(t, os.WriteFile("triples.csv", []byte("user,tag,item\na,x,p\na,y,p\nb,x,p\n"), 0o600))
	openReport(t, browser, "quarry tricluster triples.csv")
	browser.Evaluate(t, prelude+`cells = () => [".box .s9", ".box .s0"].map((query) => document.querySelectorAll(query).length)`)
	expectInPage(t, browser, `cells()`, "[3,1]")
	expectInPage(t, browser, `$(".listing .rows tbody tr:last-child").click(); cells()`, "[2,0]")
}

func testMarkup(t *testing.T, browser *browsertest.Browser) {
	const markup = `</script><img src=x onerror=alert(1)>`
	table := fmt.Sprintf("%[1]s1,%[1]s2,%[1]s3,%[1]s4,%[1]s5\n", markup)
	for i := range 60 {
		table += fmt.Sprintf("%[1]s%d,%[1]s%d,%[1]s%d,%d,%d.5\n", markup, i%2, i%3, i%5, i*i%17, i%7+i%2)
	}
	testkit.Check(t, os.WriteFile("<img src=x>.csv", []byte(table), 0o600))
	for _, arguments := range []string{
		"describe", "tricluster --columns 1-3", "cocluster -k 2,2 --columns 2,3", "kmeans -k 2", "gmm -k 2", "canopy", "pca", "ica",
		"topics --pairs -k 2", "bayes --label 1 --folds 2", "logreg --label 2 --train-metrics", "linreg --label 5", "pagerank", "backlinks",
	} {
		openReport(t, browser, "quarry "+arguments+" '<img src=x>.csv' --header")
		expectInPage(t, browser, `[document.images.length, document.body.innerText.includes(`+strconv.Quote(markup[:14])+`)]`, "[0,true]")
	}
}
