package file

import (
	"net/url"
	"slices"
	"strings"

	"streamcube/catalog"
	"streamcube/ingest/decode"
)

// partitions are the key=value directories of a file's path.
type partitions []decode.Partition

// conflictsWith reports whether a key has another value in other. Files in conflicting
// partitions hold different events, whatever their bytes.
func (p partitions) conflictsWith(other partitions) bool {
	keys := make([]string, len(other))
	for i, partition := range other {
		keys[i] = partition.Key
	}
	return slices.ContainsFunc(p, func(current decode.Partition) bool {
		index := decode.FindName(keys, current.Key)
		return index >= 0 && other[index].Value != current.Value
	})
}

// formatHash returns the stored catalog.LoadedFile.Hash: the fingerprint, then /key=value for each partition.
func formatHash(content *fingerprint, p partitions) string {
	escaper := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	parts := []string{content.String()}
	for _, partition := range p {
		parts = append(parts, escaper(partition.Key)+"="+escaper(partition.Value))
	}
	return strings.Join(parts, "/")
}

func getFingerprint(f catalog.LoadedFile) string {
	content, _, _ := strings.Cut(f.Hash, "/")
	return content
}

func getPartitions(f catalog.LoadedFile) partitions { return decode.ParsePartitions(f.Hash + "/") }
