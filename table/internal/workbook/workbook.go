// Package workbook reads a sheet of an Excel workbook. The driver turns the sheet into CSV, with
// a line for each of its rows, and package delimited then finds the table in that by its usual rules.
package workbook

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/xuri/excelize/v2"

	"github.com/quarry/quarry/table/internal/delimited"
	"github.com/quarry/quarry/table/internal/format"
	"github.com/quarry/quarry/table/internal/message"
	"github.com/quarry/quarry/table/internal/split"
)

// Format is Excel's .xlsx.
var Format = &format.Format{Names: []string{"xlsx", "xlsm"}, Magic: split.ZipMagic, Open: open}

// memoryShare is the part of the budget that a workbook's XML may take, and so may the text of all the sheets that are read.
const memoryShare = 8

func open(ctx context.Context, in *format.Input) (format.Reader, error) {
	limit := in.Session.Memory() / memoryShare
	textLimit := limit
	var sheets []string
	for i, file := range in.Source.Files {
		packed, err := in.ReadWhole(ctx, i)
		if err != nil {
			return nil, err
		}
		if err := check(file.Name, packed, limit); err != nil {
			return nil, err
		}
		sheet, text, err := convert(ctx, packed, &in.Options, limit, textLimit)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file.Name, err)
		}
		if err := in.Source.Replace(i, text); err != nil {
			return nil, err
		}
		textLimit -= int64(len(text))
		if !slices.Contains(sheets, sheet) {
			sheets = append(sheets, sheet)
		}
	}
	in.Options.Format, in.Options.Delimiter, in.Options.Quotes = "csv", ",", "double"
	if in.Options.Decimal == "" {
		in.Options.Decimal = "."
	}
	reader, err := delimited.Format.Open(ctx, in)
	_, header, _ := strings.Cut(in.Layout, ", ")
	in.Layout = fmt.Sprintf("Excel sheet %s, %s", message.Listed(sheets), header)
	return reader, err
}

// check refuses what is no workbook, is too large or is damaged. Excelize would read a damaged sheet as far as it could, and say nothing.
func check(name string, packed []byte, limit int64) error {
	archive, err := zip.NewReader(bytes.NewReader(packed), int64(len(packed)))
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("%s is not a whole Excel workbook: %w", name, err)
	}
	has := func(part string) bool {
		return slices.ContainsFunc(archive.File, func(f *zip.File) bool { return strings.EqualFold(f.Name, part) })
	}
	switch {
	case has("xl/workbook.bin"):
		return fmt.Errorf("%s is a binary Excel workbook; save it as .xlsx or CSV", name)
	case !has("xl/workbook.xml"):
		return cmp.Or(split.RefuseBinary(name, packed[:min(len(packed), 16<<10)]), fmt.Errorf("%s is not an Excel workbook", name))
	}
	size, err := split.ExpandedSize(name, archive, int64(len(packed)))
	if err != nil {
		return err
	}
	if size > limit {
		return fmt.Errorf("%s expands to %s, past the limit of an eighth of --memory; raise that, or save the sheet as CSV", name, humanize.IBytes(uint64(size)))
	}
	for _, part := range archive.File {
		if err := checkPart(part); err != nil {
			return fmt.Errorf("%s is damaged in %s: %w", name, message.Excerpt(part.Name), err)
		}
	}
	return nil
}

func checkPart(part *zip.File) error {
	contents, err := part.Open()
	if err != nil {
		return err
	}
	defer contents.Close()
	if strings.HasPrefix(part.Name, "xl/worksheets/") && strings.HasSuffix(part.Name, ".xml") {
		for decoder := xml.NewDecoder(contents); err == nil; {
			_, err = decoder.Token()
		}
	} else {
		_, err = io.CopyN(io.Discard, contents, math.MaxInt64)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func convert(ctx context.Context, packed []byte, options *format.Options, limit, textLimit int64) (sheet string, text []byte, err error) {
	// With both limits alike, excelize writes no temporary file.
	book, err := excelize.OpenReader(bytes.NewReader(packed), excelize.Options{UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
	if err != nil {
		return "", nil, fmt.Errorf("cannot read the workbook: %w", err)
	}
	defer book.Close()
	if sheet, err = chooseSheet(book, options.Sheet); err != nil {
		return "", nil, err
	}
	if text, err = sheetAsCSV(ctx, book, sheet, options.Decimal == ",", textLimit); err != nil {
		return "", nil, fmt.Errorf("sheet %s: %w", message.Excerpt(sheet), err)
	}
	return sheet, text, nil
}

// chooseSheet returns the sheet that is named, or else the only visible one with data.
func chooseSheet(book *excelize.File, named string) (string, error) {
	sheets := book.GetSheetList()
	if named != "" {
		if i := slices.IndexFunc(sheets, func(sheet string) bool { return strings.EqualFold(sheet, named) }); i >= 0 {
			return sheets[i], nil
		}
		return "", fmt.Errorf("there is no sheet %s; --sheet takes one of %s", message.Excerpt(named), message.Listed(sheets))
	}
	sheets = slices.DeleteFunc(sheets, func(sheet string) bool {
		visible, err := book.GetSheetVisible(sheet)
		return err == nil && !visible || isEmpty(book, sheet)
	})
	switch len(sheets) {
	case 0:
		return "", fmt.Errorf("%w: every visible sheet is empty", format.ErrNoRows)
	case 1:
		return sheets[0], nil
	}
	return "", fmt.Errorf("the sheets %s all have data; choose one with --sheet", message.Listed(sheets))
}

// isEmpty is false for a sheet that cannot be read, so that reading it reports why.
func isEmpty(book *excelize.File, sheet string) bool {
	rows, err := book.Rows(sheet)
	if err != nil {
		return false
	}
	for rows.Next() {
		if cells, err := rows.Columns(raw); err != nil || len(cells) > 0 {
			return false
		}
	}
	return rows.Close() == nil
}
