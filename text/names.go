package text

import (
	"slices"

	"github.com/quarry/quarry/internal/number"
	"github.com/quarry/quarry/internal/view"
)

// DocumentNames turn row numbers into ids. The zero value gives the number itself.
type DocumentNames struct {
	// Files are those of the table, and FirstRows the number of each one's first row.
	// An id is then FILE:NUMBER, with the number counted within the file.
	Files     []string `json:"files"`
	FirstRows []int64  `json:"first_rows"`
	// PerFile says that each file is one document, whose id is then the file's name.
	PerFile bool `json:"per_file"`
}

// A DocumentSource is what documents were read from: a [table.TextInput] or a [table.Input].
type DocumentSource interface {
	Files() []string
	FirstRows() []int64
}

// NameDocuments returns the usual ids: the file's name if each file is a document, FILE:NUMBER if there are
// several files, and otherwise the number. Call it after the documents have been read.
func NameDocuments(source DocumentSource, perFile bool) DocumentNames {
	files := source.Files()
	switch {
	case perFile:
		return DocumentNames{Files: files, PerFile: true}
	case len(files) > 1:
		return DocumentNames{Files: files, FirstRows: source.FirstRows()}
	}
	return DocumentNames{}
}

// AppendIDs appends the ids of the documents in some rows.
func (n DocumentNames) AppendIDs(ids []string, rows ...int64) []string {
	// The ids share one buffer, in which no byte is written twice.
	all := make([]byte, 0, 8*len(rows))
	for _, row := range rows {
		if n.PerFile && row >= 1 && row <= int64(len(n.Files)) {
			ids = append(ids, n.Files[row-1])
			continue
		}
		start := len(all)
		if after, _ := slices.BinarySearch(n.FirstRows, row+1); after > 0 && after <= len(n.Files) {
			all = append(append(all, n.Files[after-1]...), ':')
			row -= n.FirstRows[after-1] - 1
		}
		all = number.AppendInt(all, row)
		ids = append(ids, view.String(all[start:]))
	}
	return ids
}
