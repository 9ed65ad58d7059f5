package decode

import (
	"streamcube/ingest/scalar"
	"streamcube/segment/dict"
)

// codeCache is a direct-mapped cache of the dictionary codes of short texts.
type codeCache [1 << codeCacheBits]struct {
	text    scalar.ShortText
	getCode uint32
}

const codeCacheBits = 10

func (c *codeCache) getCode(text []byte, s scalar.ShortText, values *dict.Interner) uint32 {
	const mix1, mix2 = 0x9e3779b97f4a7c15, 0xc2b2ae3d27d4eb4f
	if s.High == 0 {
		return values.InternText(text)
	}
	hash := s.Low*mix1 + s.High*mix2
	entry := &c[(hash^hash>>32)*mix1>>(64-codeCacheBits)]
	if entry.text != s {
		entry.text, entry.getCode = s, values.InternText(text)
	}
	return entry.getCode
}
