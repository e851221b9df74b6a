package split

import (
	"archive/zip"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/flate"

	"github.com/quarry/quarry/mr/engine"
	"github.com/quarry/quarry/table/internal/message"
)

// ZipMagic starts a zip archive, and so a workbook too.
const ZipMagic = "PK\x03\x04"

// An archive may expand to any size at up to maxZipRatio times its own, and at any ratio to freeZipBytes.
const (
	maxZipRatio  = 200
	freeZipBytes = 256 << 20
)

// A Member is where a file lies in a zip archive. Its zero value stands for a file that is in none.
type Member struct {
	Offset, PackedBytes, Bytes int64
	Checksum                   uint32
	Deflated                   bool
}

// InArchive reports whether the file is a member of a zip archive. Its Path and Size are then the archive's.
func (f *File) InArchive() bool { return f.Member.Offset > 0 }

// ExpandedSize returns the size of all that an archive holds, or an error if that is over the limit.
// No member is read past the size that it declares.
func ExpandedSize(name string, archive *zip.Reader, size int64) (int64, error) {
	var total uint64
	for _, member := range archive.File {
		total += min(member.UncompressedSize64, 1<<50)
		if total > max(freeZipBytes, maxZipRatio*uint64(size)) {
			return 0, fmt.Errorf("%s expands to %s or more, past the limit of %d times its size; if you trust it, unpack it first",
				name, humanize.IBytes(total), maxZipRatio)
		}
	}
	return int64(total), nil
}

func hasZipExtension(name string) bool {
	return strings.EqualFold(path.Ext(name), ".zip") || strings.EqualFold(path.Ext(name), ".npz")
}

// cutArchivePath splits a path such as data.zip/ratings.csv.
func cutArchivePath(name string) (archive, inside string, found bool) {
	for at, c := range name {
		if c == '/' && hasZipExtension(name[:at]) {
			return name[:at], strings.Trim(name[at:], "/"), true
		}
	}
	return "", "", false
}

// addArchive adds the members that match inside, which is a name, a folder, a glob or
// empty. A file that is no archive, or is a document that is packed as one, is added whole.
func (s *Source) addArchive(info engine.FileInfo, inside string) (err error) {
	file, err := s.session.Files().Open(info)
	if err != nil {
		return err
	}
	defer func() { err = closeAfter(err, file) }()
	var magic [len(ZipMagic)]byte
	if n, _ := file.ReadAt(magic[:], 0); string(magic[:n]) != ZipMagic { // Reading the head reports any error.
		s.Files = append(s.Files, File{FileInfo: info})
		return nil
	}
	archive, err := zip.NewReader(file, info.Size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // No member is ever written out.
		return fmt.Errorf("%s starts as a zip archive or an Excel workbook does, but is cut short or damaged: %w", info.Name, err)
	}
	if slices.ContainsFunc(archive.File, func(m *zip.File) bool { return m.Name == "[Content_Types].xml" || m.Name == "mimetype" }) {
		s.Files = append(s.Files, File{FileInfo: info})
		return nil
	}
	if _, err := ExpandedSize(info.Name, archive, info.Size); err != nil {
		return err
	}
	return s.addMembers(info, archive.File, inside)
}

func (s *Source) addMembers(info engine.FileInfo, members []*zip.File, inside string) error {
	slices.SortStableFunc(members, func(a, b *zip.File) int {
		return slices.Compare(strings.Split(a.Name, "/"), strings.Split(b.Name, "/"))
	})
	first := len(s.Files)
	var names []string
	for _, m := range members {
		if m.FileInfo().IsDir() {
			continue
		}
		name := path.Clean(m.Name)
		f := File{FileInfo: info, Root: info.Name}
		f.Name += "/" + name
		if name != inside && slices.ContainsFunc(strings.Split(name, "/"), engine.Hidden) {
			if err := s.passOverHidden(f.Name); err != nil {
				return err
			}
			continue
		}
		names = append(names, name)
		if matches, _ := path.Match(inside, name); inside != "" && name != inside && !matches && !strings.HasPrefix(name, inside+"/") {
			continue
		}
		const encrypted = 1
		if m.Flags&encrypted != 0 || m.Method != zip.Store && m.Method != zip.Deflate {
			return fmt.Errorf("%s is encrypted, or packed by a method other than Deflate; unpack it first", f.Name)
		}
		offset, err := m.DataOffset()
		if err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		f.Member = Member{offset, int64(min(m.CompressedSize64, uint64(info.Size))), int64(m.UncompressedSize64), m.CRC32, m.Method == zip.Deflate}
		s.Files = append(s.Files, f)
	}
	added := s.Files[first:]
	switch {
	case len(names) == 0:
		return fmt.Errorf("%s: the archive holds no files, apart from any that start with _ or a dot", info.Name)
	case len(added) == 0:
		return fmt.Errorf("%s has no file %s; it holds %s", info.Name, message.Excerpt(inside), message.Listed(names))
	case inside == "" && s.options.Table && slices.ContainsFunc(added[1:], func(f File) bool { return !areParts(added[0].Name, f.Name) }):
		return fmt.Errorf("%s holds %s; name the table, as in %s/%s", info.Name, message.Listed(names), info.Name, names[0])
	}
	return nil
}

// areParts reports whether two members could be parts of one table. NumPy's arrays are each a table of their own.
func areParts(a, b string) bool { return path.Ext(a) == path.Ext(b) && path.Ext(a) != ".npy" }

// A memberReader checks a member against its size and checksum. Tasks do not use package zip,
// which would read the archive's whole directory again for each member.
type memberReader struct {
	unpacked io.Reader
	left     int64
	sum      uint32
	want     uint32
}

func (m Member) open(archive io.ReaderAt) io.Reader {
	var unpacked io.Reader = io.NewSectionReader(archive, m.Offset, m.PackedBytes)
	if m.Deflated {
		unpacked = flate.NewReader(buffered(unpacked))
	}
	return &memberReader{unpacked: unpacked, left: m.Bytes, want: m.Checksum}
}

var errDamagedMember = errors.New("the zip archive is damaged: this file fails its checksum")

func (r *memberReader) Read(to []byte) (int, error) {
	n, err := r.unpacked.Read(to)
	r.left -= int64(n)
	r.sum = crc32.Update(r.sum, crc32.IEEETable, to[:n])
	if r.left < 0 || errors.Is(err, io.EOF) && (r.left > 0 || r.sum != r.want) {
		return 0, errDamagedMember
	}
	return n, err
}
