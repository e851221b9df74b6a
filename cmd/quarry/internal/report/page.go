// Package report draws a run as one self-contained HTML page.
//
// Every figure bounds what it shows, so a page stays small whatever the input. All text
// passes through html/template, and the page's policy allows no request and no other script.
package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
	"sync"
)

var (
	//go:embed page.html
	pageTemplate string
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

// The templates are parsed on first use, so that runs without a report do not pay for them.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{"number": Number, "short": shorten}).Parse(pageTemplate))
})

// A Page is a report. It opens with the finding and ends with the run.
type Page struct {
	Title    string
	Finding  string
	Notes    []string
	Warnings []string
	Run      Run
	sections []section
}

// A Figure is something that a page can show.
type Figure interface {
	draw(w io.Writer) error
	// wide reports whether the figure needs the whole width of the page.
	wide() bool
}

type section struct {
	title, caption string
	figure         Figure
}

// Add appends a figure, with a caption that says how to read it.
func (p *Page) Add(title, caption string, figure Figure) {
	p.sections = append(p.sections, section{title, caption, figure})
}

type drawnSection struct {
	Title, Caption string
	Wide           bool
	Body           template.HTML
}

func drawAll(sections []section) (drawn []drawnSection, err error) {
	for _, s := range sections {
		var body strings.Builder
		if err := s.figure.draw(&body); err != nil {
			return nil, err
		}
		drawn = append(drawn, drawnSection{s.title, s.caption, s.figure.wide(), template.HTML(body.String())})
	}
	return drawn, nil
}

// Write writes the page.
func (p *Page) Write(w io.Writer) error {
	figures, err := drawAll(p.sections)
	if err != nil {
		return err
	}
	runFigures, err := drawAll(p.Run.sections())
	if err != nil {
		return err
	}
	hash := sha256.Sum256([]byte(script))
	return templates().Execute(w, struct {
		*Page
		Figures, RunFigures []drawnSection
		Style               template.CSS
		Script              template.JS
		Policy              string
	}{
		p, figures, runFigures, template.CSS(style), template.JS(script),
		"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'",
	})
}
