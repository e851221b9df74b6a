package text

import (
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/quarry/quarry/mr"
)

// A Site is the HTML pages among some files, folders and globs.
type Site struct {
	// Pages names the files, to be read as one document each.
	Pages []string
	// Skipped counts the files in folders and globs that are not named as pages.
	Skipped int

	// paths holds the parts of each page's whole path, and root those of the deepest folder that holds all the inputs.
	paths [][]string
	root  []string
}

// ListSite lists the pages of some inputs, and opens none. A file that an input names is always a page, as is "-", standard input.
func ListSite(session *mr.Session, inputs []string) (*Site, error) {
	s := new(Site)
	for _, input := range inputs {
		if input == "-" {
			s.Pages = append(s.Pages, input)
			s.paths = append(s.paths, nil)
			continue
		}
		files, err := session.Files().List(input)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if file.Name != input && !IsPage(file.Name) {
				s.Skipped++
				continue
			}
			parts := pathParts(file.Path)
			// What the listing added to a folder's name, or matched by a glob, is part of the address.
			below := max(1, len(pathParts(file.Name))-len(fixedParts(input, file.Name)))
			s.addRoot(parts[:max(0, len(parts)-below)])
			s.Pages = append(s.Pages, file.Name)
			s.paths = append(s.paths, parts)
		}
	}
	return s, nil
}

func pathParts(name string) []string {
	return slices.DeleteFunc(strings.Split(path.Clean(filepath.ToSlash(name)), "/"), func(part string) bool { return part == "" || part == "." })
}

// fixedParts returns the parts of an input before its first wildcard. A name that only looks like a glob
// has none, which shows in that the listed file's name starts with all of it.
func fixedParts(input, listed string) []string {
	parts := pathParts(input)
	listedParts := pathParts(listed)
	wildcard := strings.IndexAny(input, "*?[")
	if wildcard < 0 || slices.Equal(parts, listedParts[:min(len(parts), len(listedParts))]) {
		return parts
	}
	folder, _ := filepath.Split(input[:wildcard])
	return pathParts(folder)
}

// addRoot shortens the root until it holds a folder.
func (s *Site) addRoot(folder []string) {
	if s.root == nil {
		s.root = folder
	}
	shared := 0
	for shared < min(len(s.root), len(folder)) && s.root[shared] == folder[shared] {
		shared++
	}
	s.root = s.root[:shared]
}

// Addresses returns the URL of each page, for [PageLinks]: the base, and then the page's path below the deepest folder
// that holds all the inputs. Standard input is at the base itself, as is a single page if the base names one.
func (s *Site) Addresses(base *url.URL) (addresses []string) {
	for _, parts := range s.paths {
		address := *base
		if parts != nil && (len(s.paths) > 1 || !IsPage(base.Path)) {
			folder := base.Path
			if IsPage(folder) {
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

// IsPage reports whether a name ends in .html, .htm or .xhtml, compressed or not.
func IsPage(name string) bool {
	return slices.Contains([]string{".html", ".htm", ".xhtml"}, strings.ToLower(path.Ext(uncompressedName(name))))
}
