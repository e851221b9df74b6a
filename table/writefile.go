package table

import (
	"context"
	"os"

	"github.com/quarry/quarry/internal/atomicfile"
)

// WriteFile is [Write] to a file, in the format that its name ends in. The file appears whole or
// not at all. A path that ends in a slash is a folder of Parquet parts, as for [WriteFolder].
func WriteFile(ctx context.Context, path string, result Result) (Written, error) {
	if path != "" && os.IsPathSeparator(path[len(path)-1]) {
		return WriteFolder(ctx, path, result, Parquet)
	}
	format, err := FormatOf(path)
	if err != nil {
		return Written{}, err
	}
	file, err := atomicfile.Create(path)
	if err != nil {
		return Written{}, err
	}
	defer file.Discard()
	written, err := Write(ctx, file, result, format)
	if err != nil {
		return Written{}, err
	}
	return written, file.Commit()
}
