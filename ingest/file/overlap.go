package file

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"streamcube/catalog"
)

const forceHint = "or add --force to load it anyway"

// skipIfLoaded skips the open file if its content was loaded before, and fails if a prefix of it was.
func (s *Source) skipIfLoaded() (isSkipped bool, err error) {
	if s.Force {
		return false, nil
	}
	candidates := append(findPrefixCandidates(s.LoadedFiles, s.file.firstBlock), findPrefixCandidates(s.readFiles, s.file.firstBlock)...)
	candidates = slices.DeleteFunc(candidates, func(f catalog.LoadedFile) bool {
		return s.file.partitions.conflictsWith(getPartitions(f)) || differsInLastField(f, s.file.firstBlock)
	})
	if len(candidates) == 0 {
		return false, nil
	}
	if s.file.pipe != nil {
		if err := s.file.makeSeekable(); err != nil {
			return false, err
		}
	}
	matches, err := s.file.matchPrefixes(s.ctx, candidates)
	matches = slices.DeleteFunc(matches, func(m prefixMatch) bool { return m.isEqual && m.HasOnlyRejects }) // the load replaces it
	switch {
	case err != nil || len(matches) == 0:
		return false, err
	case matches[0].isEqual:
		s.SkippedFiles = append(s.SkippedFiles, SkippedFile{s.file.name, matches[0].Name})
		s.closeFile()
		return true, nil
	default:
		return false, newExtensionError(matches[0].LoadedFile)
	}
}

// differsInLastField reports whether loaded is a CSV file with one unterminated row, which ends inside
// the only row of first, as "SE,1" does in "SE,12".
func differsInLastField(loaded catalog.LoadedFile, firstBlock []byte) bool {
	content := bytes.TrimRight(firstBlock, "\r\n")
	return prefixIndex(loaded.PrefixHashes).coversAllLines() && loaded.Bytes < min(int64(len(content)), headLength) &&
		!bytes.ContainsAny(content[loaded.Bytes-1:], "\r\n") && !looksLikeJSON(firstBlock)
}

func newExtensionError(prefix catalog.LoadedFile) error {
	return fmt.Errorf("the file has grown: its first %d bytes were loaded before, as %s, and would count twice. Load only the new records, %s",
		prefix.Bytes, prefix.Name, forceHint)
}

// checkPrefixes fails if current, which has been read, is a prefix of a loaded file. It also fails if current extends a
// small loaded file but differs from it in blank lines, which skipIfLoaded cannot detect.
func (s *Source) checkPrefixes(current catalog.LoadedFile) error {
	if s.Force || s.HeadOnly {
		return nil
	}
	for _, loaded := range [][]catalog.LoadedFile{s.LoadedFiles, s.readFiles} {
		for _, other := range loaded {
			if other.HasOnlyRejects && isSameFile(current, other) {
				continue
			}
			if s.isPrefix(current, other) {
				return fmt.Errorf("the file's %d bytes are a prefix of %s, and would count twice. Load only the longer file, %s", current.Bytes, other.Name, forceHint)
			}
			if prefixIndex(other.PrefixHashes).coversAllLines() && isIndexedPrefix(other, current) {
				return newExtensionError(other)
			}
		}
	}
	return s.ctx.Err()
}

// isIndexedPrefix reports whether long matches short up to short's last stored checksum, and they are in one partition.
func isIndexedPrefix(short, long catalog.LoadedFile) bool {
	index := prefixIndex(short.PrefixHashes)
	return (short.Bytes < long.Bytes || index.coversAllLines()) && index.isPrefixOf(long.PrefixHashes) &&
		!getPartitions(short).conflictsWith(getPartitions(long))
}

// isPrefix decides by the stored checksums. The longer file, if it is still at its path, only rules out
// a short one that differs after its last checksum, or decides if the checksums cannot:
// storage format 1 recorded none, or the short one may be truncated in its first record.
func (s *Source) isPrefix(short, long catalog.LoadedFile) bool {
	switch {
	case isIndexedPrefix(short, long) && prefixIndex(short.PrefixHashes).coversAllLines():
		return true
	case isIndexedPrefix(short, long):
		isPrefix, isAvailable := s.compareWithOriginal(short, long)
		return isPrefix || !isAvailable
	case mayBePrefix(short, long) && (len(long.PrefixHashes) == 0 || s.mayEndInFirstRecordOf(short, long)):
		isPrefix, _ := s.compareWithOriginal(short, long)
		return isPrefix
	}
	return false
}

// mayEndInFirstRecordOf reports whether short, the open file, has one unterminated record, and long has the same lines above it and more records.
func (s *Source) mayEndInFirstRecordOf(short, long catalog.LoadedFile) bool {
	index, longIndex := prefixIndex(short.PrefixHashes), prefixIndex(long.PrefixHashes)
	hasMoreLines := len(longIndex) > len(index) || len(longIndex) == len(index) && !longIndex.coversAllLines()
	return s.recordCount == 1 && s.file.blocks.prefixHasher.isInLine && hasMoreLines &&
		index.dropLastChecksum().isPrefixOf(longIndex) && !getPartitions(short).conflictsWith(getPartitions(long))
}

// compareWithOriginal reads long from the path that it was loaded by. It is unavailable if it is gone, unreadable or changed.
func (s *Source) compareWithOriginal(short, long catalog.LoadedFile) (isPrefix, isAvailable bool) {
	if info, err := os.Stat(long.Name); err != nil || !info.Mode().IsRegular() {
		return false, false
	}
	in, err := openInput(long.Name, nil, s.Cube.GetTextEncoding())
	if err != nil {
		return false, false
	}
	defer in.close()
	if !isIndexedPrefix(short, long) { // most candidates are unrelated, so read only short's length first
		if matches, _ := in.matchPrefixes(s.ctx, []catalog.LoadedFile{short}); len(matches) == 0 {
			return false, false
		}
	}
	matches, _ := in.matchPrefixes(s.ctx, []catalog.LoadedFile{short, long}) // an error leaves no matches
	return len(matches) == 2, len(matches) > 0 && matches[0].Hash == long.Hash
}

// CheckOverlap implements ingest.FileSource. It reads no file.
func (s *Source) CheckOverlap(loaded []catalog.LoadedFile) error {
	for _, other := range loaded {
		for _, current := range s.readFiles {
			if isSameFile(current, other) || isIndexedPrefix(current, other) || isIndexedPrefix(other, current) {
				return fmt.Errorf("%s starts like %s, which %w. Nothing was loaded: try again, to have them compared",
					current.Name, other.Name, catalog.ErrAlreadyLoaded)
			}
		}
	}
	return nil
}

func isSameFile(a, b catalog.LoadedFile) bool {
	return a.Bytes == b.Bytes && getFingerprint(a) == getFingerprint(b) && !getPartitions(a).conflictsWith(getPartitions(b))
}
