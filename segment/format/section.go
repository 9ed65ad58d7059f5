// Package format reads and writes sectioned files, the checksummed container of segments,
// dictionary chunks and rejected records. docs/format.md specifies the bytes.
package format

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"sync"

	"streamcube/internal/bitpack"
	"streamcube/internal/storage"
)

// A sectioned file is its concatenated sections, then a trailer. The last section, the footer, locates the others,
// so a chain of checksums from the trailer covers every byte.
type trailer struct {
	FooterSize, FooterChecksum, Version uint32
	Magic                               [4]byte
}

// TrailerSize is the size in bytes of the trailer, which checksums the rest of the file through the footer.
const TrailerSize = 16

// DamageReporter is a storage.File that is notified when a reader detects corruption in it.
type DamageReporter interface{ ReportDamage(error) }

// ErrDamaged marks a corrupt file.
var ErrDamaged = errors.New("damaged")

// ErrUnsupportedVersion marks a file whose version is outside the range of its Format.
var ErrUnsupportedVersion = errors.New("unsupported file version")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Format identifies a kind of sectioned file.
type Format struct {
	Magic [4]byte
	// Version is written. Versions from MinVersion to Version are read.
	MinVersion, Version uint32
}

// Section locates a byte range, and has its CRC-32C.
type Section struct {
	Offset, Size int64
	Checksum     uint32
}

// StoredSection is a Section in a JSON footer. Its keys are the storage format.
type StoredSection struct {
	Offset int64  `json:"Offset"`
	Size   int64  `json:"Size"`
	Sum    uint32 `json:"Sum"`
}

// EncodeSection returns the stored form of s.
func EncodeSection(s Section) StoredSection {
	return StoredSection{Offset: s.Offset, Size: s.Size, Sum: s.Checksum}
}

// Decode is the inverse of EncodeSection.
func (s StoredSection) Decode() Section {
	return Section{Offset: s.Offset, Size: s.Size, Checksum: s.Sum}
}

// SectionFieldCount is the number of integers that encode a Section in an index.
const SectionFieldCount = 3

// NewSection describes data that is to be written at offset.
func NewSection(offset int64, data []byte) Section {
	return Section{offset, int64(len(data)), crc32.Checksum(data, castagnoli)}
}

// AppendTo appends the section's fields to an index.
func (s Section) AppendTo(index []int64) []int64 {
	return append(index, s.Offset, s.Size, int64(s.Checksum))
}

// ParseSection is the inverse of AppendTo.
func ParseSection(index []int64) Section { return Section{index[0], index[1], uint32(index[2])} }

// SectionWriter writes a sectioned file, and is safe for concurrent use. FinishFile returns the first write error.
type SectionWriter struct {
	mu   sync.Mutex
	w    io.Writer
	size int64
	err  error
}

// NewSectionWriter returns a writer that starts at offset 0 of w.
func NewSectionWriter(w io.Writer) *SectionWriter { return &SectionWriter{w: w} }

// AppendBytes writes data, and returns its offset.
func (w *SectionWriter) AppendBytes(data []byte) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		_, w.err = w.w.Write(data)
	}
	w.size += int64(len(data))
	return w.size - int64(len(data))
}

// AddSection writes data as a section.
func (w *SectionWriter) AddSection(data []byte) Section { return NewSection(w.AppendBytes(data), data) }

// GetError returns the first error so far.
func (w *SectionWriter) GetError() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// FinishFile writes the footer and the trailer, and returns the file's size.
func (w *SectionWriter) FinishFile(format Format, footer []byte) (int64, error) {
	section := w.AddSection(footer)
	encodedTrailer, err := binary.Append(nil, binary.LittleEndian, trailer{uint32(section.Size), section.Checksum, format.Version, format.Magic})
	w.AppendBytes(encodedTrailer)
	return w.size, errors.Join(w.err, err)
}

// SectionReader reads a sectioned file, and is safe for concurrent use. Its errors name the file.
type SectionReader struct {
	storage.File
	Name string
}

// OpenSections opens a sectioned file, and returns it with its footer.
func OpenSections(ctx context.Context, store storage.Store, name string, format Format) (*SectionReader, []byte, error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	r := &SectionReader{file, name}
	footer, err := r.readFooter(format)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return r, footer, nil
}

func (r *SectionReader) readFooter(format Format) ([]byte, error) {
	trailerOffset := r.Size() - TrailerSize
	data, err := r.readRange(nil, trailerOffset, TrailerSize)
	if err != nil {
		return nil, err
	}
	var t trailer
	if _, err := binary.Decode(data, binary.LittleEndian, &t); err != nil || t.Magic != format.Magic {
		return nil, r.WrapDamage(fmt.Errorf("invalid trailer at offset %d: magic is %q, expected %q", trailerOffset, t.Magic, format.Magic))
	}
	if t.Version < format.MinVersion || t.Version > format.Version {
		return nil, fmt.Errorf("%s has %w %d: this streamcube reads versions %d to %d. Upgrade if a newer release wrote it, or else restore it from a backup",
			r.Name, ErrUnsupportedVersion, t.Version, format.MinVersion, format.Version)
	}
	return r.ReadSection(nil, Section{trailerOffset - int64(t.FooterSize), int64(t.FooterSize), t.FooterChecksum})
}

// ReadSection reads a section and verifies its checksum. It reuses buffer if the capacity suffices.
func (r *SectionReader) ReadSection(buffer []byte, section Section) ([]byte, error) {
	data, err := r.readRange(buffer, section.Offset, section.Size)
	if err == nil && NewSection(section.Offset, data) != section {
		return nil, r.WrapDamage(fmt.Errorf("checksum mismatch in the %d bytes at offset %d", section.Size, section.Offset))
	}
	return data, err
}

// ReadIntegers reads an index section of entryCount entries, each of fieldCount bit-packed integers.
func (r *SectionReader) ReadIntegers(section Section, entryCount int64, fieldCount int) ([]int64, error) {
	data, err := r.ReadSection(nil, section)
	if err != nil {
		return nil, err
	}
	if entryCount < 0 || entryCount > int64(bitpack.GetMaxValueCount(len(data))/fieldCount) {
		return nil, r.WrapDamage(fmt.Errorf("%w: an index of %d bytes cannot have %d entries", bitpack.ErrMalformed, len(data), entryCount))
	}
	index := make([]int64, int(entryCount)*fieldCount)
	if _, err := bitpack.Read(data, index); err != nil {
		return nil, r.WrapDamage(err)
	}
	return index, nil
}

func (r *SectionReader) readRange(buffer []byte, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > r.Size()-offset {
		return nil, r.WrapDamage(fmt.Errorf("the range of %d bytes at offset %d is outside the file of %d bytes", size, offset, r.Size()))
	}
	data := slices.Grow(buffer[:0], int(size))[:size]
	if n, err := r.ReadAt(data, offset); n < len(data) {
		return nil, fmt.Errorf("reading %s: %w", r.Name, err)
	}
	return data, nil
}

// WrapDamage wraps cause in an ErrDamaged, and notifies a DamageReporter. It returns nil if cause is nil.
func (r *SectionReader) WrapDamage(cause error) error {
	if cause == nil {
		return nil
	}
	err := fmt.Errorf("%s is %w: %w", r.Name, ErrDamaged, cause)
	if reporter, ok := r.File.(DamageReporter); ok {
		reporter.ReportDamage(err)
	}
	return err
}
