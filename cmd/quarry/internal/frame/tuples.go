package frame

import (
	"errors"
	"strings"
)

// SplitFlag declares --split, for a command that reads its rows as tuples of ids. Such a
// command also takes each member of a JSON or Parquet list as a row.
func (r *Run) SplitFlag() {
	options := &r.TableOptions
	options.Tuples = true
	r.Flags.Func("split", "a column's cells are lists, as in `COLUMN=CHARACTER`: read a row for each member (may be repeated)", func(value string) error {
		// The separator may itself be an equals sign.
		at := strings.LastIndexByte(value[:max(0, len(value)-1)], '=')
		if at < 1 {
			return errors.New("want a column and the character between its members, as in 'tags=|'")
		}
		column, separator := value[:at], value[at+1:]
		if named, ok := map[string]string{"space": " ", "tab": "\t"}[separator]; ok {
			separator = named
		}
		if options.Split == nil {
			options.Split = map[string]string{}
		}
		options.Split[column] = separator
		r.columnFlags = append(r.columnFlags, &column)
		return nil
	})
}
