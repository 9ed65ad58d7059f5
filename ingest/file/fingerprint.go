package file

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"streamcube/catalog"
)

// fingerprint identifies decompressed content by the hash of its block hashes. It starts with the hash of the first
// headLength bytes, which distinguishes most files without a full read. The catalog stores its String.
type fingerprint struct {
	size        int64
	headHash    string
	blockHashes []byte
}

func (f *fingerprint) addBlock(b block) {
	if f.headHash == "" {
		f.headHash = hashHead(b.getBytes())
	}
	hash := b.hash.Bytes()
	f.size, f.blockHashes = f.size+int64(b.size), append(f.blockHashes, hash[:]...)
}

func (f *fingerprint) String() string {
	return fmt.Sprintf("%s%x", f.headHash, xxh3.Hash128(f.blockHashes).Bytes())
}

// formatTruncated returns the String that f would have if the content ended length bytes into the next block.
func (f fingerprint) formatTruncated(next block, length int) string {
	next.size = length
	next.hash = xxh3.Hash128(next.getBytes())
	f.blockHashes = slices.Clip(f.blockHashes)
	f.addBlock(next)
	return f.String()
}

const headLength = 4 << 10

func hashHead(firstBlock []byte) string {
	return fmt.Sprintf("%016x-", xxh3.Hash(firstBlock[:min(len(firstBlock), headLength)]))
}

// mayBePrefix returns false if the fingerprints show that short is not a proper prefix of long.
func mayBePrefix(short, long catalog.LoadedFile) bool {
	head := short.Hash[:strings.IndexByte(short.Hash, '-')+1]
	return short.Bytes < long.Bytes && (short.Bytes < headLength || strings.HasPrefix(long.Hash, head))
}

// findPrefixCandidates returns the loaded files that may be prefixes of content that starts with firstBlock.
func findPrefixCandidates(loaded []catalog.LoadedFile, firstBlock []byte) (candidates []catalog.LoadedFile) {
	headsByLength := map[int64]string{}
	for _, f := range loaded {
		length := min(f.Bytes, int64(len(firstBlock)), headLength)
		if headsByLength[length] == "" {
			headsByLength[length] = hashHead(firstBlock[:length])
		}
		if strings.HasPrefix(f.Hash, headsByLength[length]) {
			candidates = append(candidates, f)
		}
	}
	return candidates
}

// prefixMatch is a loaded file that is a prefix of the input's content, or equals it.
type prefixMatch struct {
	catalog.LoadedFile
	isEqual bool
}

// matchPrefixes reads the content once more, and returns the candidates that it starts with, longest first.
func (in *input) matchPrefixes(ctx context.Context, candidates []catalog.LoadedFile) (matches []prefixMatch, err error) {
	defer in.bytesRead.Store(0)
	slices.SortStableFunc(candidates, func(a, b catalog.LoadedFile) int { return cmp.Compare(b.Bytes, a.Bytes) })
	blocks := in.startReadAhead(ctx, candidates[0].Bytes+1)
	for !blocks.isAtEOF {
		preceding := blocks.fingerprint
		next, err := blocks.takeBlock(ctx)
		if err != nil {
			return nil, err
		}
		for ; len(candidates) > 0 && candidates[len(candidates)-1].Bytes < preceding.size+blockSize; candidates = candidates[:len(candidates)-1] {
			candidate := candidates[len(candidates)-1]
			if length := int(candidate.Bytes - preceding.size); length <= next.size && strings.HasPrefix(candidate.Hash, preceding.formatTruncated(next, length)) {
				matches = append(matches, prefixMatch{candidate, length == next.size})
			}
		}
		next.releaseBuffer()
	}
	slices.Reverse(matches)
	return matches, nil
}
