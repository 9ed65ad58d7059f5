package file

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-faster/jx"

	"streamcube/ingest"
	"streamcube/ingest/decode"
)

const whitespace = " \t\r\n"

func openJSON(o *openedFile) (chunkReader, error) {
	text := bytes.TrimPrefix(o.firstBlock, byteOrderMark)
	var f framer = &jsonLinesFramer{}
	if isJSONValueStream(bytes.TrimLeft(text, whitespace)) {
		f = &jsonValuesFramer{}
	}
	return newTextReader(o, f, len(o.firstBlock)-len(text)), nil
}

// isJSONValueStream reports whether text starts with anything but an object on a line of its own. Text with an invalid
// start is treated as JSON Lines, whose lines can be rejected individually.
func isJSONValueStream(text []byte) bool {
	if bytes.HasPrefix(text, []byte("[")) {
		return true
	}
	first, err := jx.DecodeBytes(text).Raw()
	if err != nil {
		first, err = jx.DecodeBytes(decode.MaskNonFinite(text)).Raw()
	}
	if err != nil {
		line, _ := cutLine(text, '\n')
		return string(bytes.TrimRight(line, whitespace)) == "{"
	}
	return bytes.ContainsAny(first, "\r\n") || bytes.HasPrefix(bytes.TrimLeft(text[len(first):], " \t"), []byte("{"))
}

// jsonLinesFramer yields a record for each non-blank line.
type jsonLinesFramer struct {
	isInOversizedLine bool // the start of the current line was already yielded as a reject
}

func (j *jsonLinesFramer) frameRecords(pending unframedBuffer, maxRecordCount int) (framedChunk, error) {
	skippedLength := 0
	if j.isInOversizedLine {
		if skippedLength = bytes.IndexByte(pending.text, pending.newline); skippedLength < 0 {
			return framedChunk{length: len(pending.text)}, nil
		}
		pending.text, j.isInOversizedLine = pending.text[skippedLength:], false
	}
	text, lineCount := pending.getCompleteLines(maxRecordCount)
	result := framedChunk{ingest.Chunk{RecordCount: lineCount}, skippedLength + len(text), lineCount}
	if lineCount == 0 && len(pending.text) > decode.MaxRecordBytes {
		j.isInOversizedLine, pending.firstRecord.Row = true, decode.OversizedRecord(pending.text)
		return framedChunk{newSliceChunk([]ingest.Record{pending.firstRecord}), skippedLength + len(pending.text), 0}, nil
	}
	if isBlank(text) {
		result.RecordCount = 0
	}
	result.Records = func(yield func(*ingest.Record) bool) {
		record := pending.firstRecord // declared outside the loop, to avoid an allocation per iteration
		for ; len(text) > 0; record.Offset++ {
			record.Value, text = cutLine(text, pending.newline)
			if record.Row = nil; len(record.Value) > decode.MaxRecordBytes {
				record.Row = decode.OversizedRecord(record.Value)
			}
			if !isBlank(record.Value) && !yield(&record) {
				return
			}
		}
	}
	return result, nil
}

func isBlank(line []byte) bool {
	return len(line) == 0 || line[0] != '{' && len(bytes.TrimLeft(line, whitespace+"\ufeff")) == 0
}

// jsonValuesFramer yields a record for each top-level value or array item, regardless of line breaks. A syntax error is
// fatal, because the start of the next value is unknown.
type jsonValuesFramer struct {
	state  arrayState
	parser jx.Decoder
}

type arrayState uint8

const (
	outsideArray arrayState = iota
	atArrayStart
	afterItem
	afterComma
)

func (j *jsonValuesFramer) frameRecords(pending unframedBuffer, maxRecordCount int) (framedChunk, error) {
	if !pending.isFinal { // a token that the end of the text splits would be a syntax error
		pending.text = trimPartialToken(pending.text)
	}
	var records []ingest.Record
	record, rest, isMasked := pending.firstRecord, pending.text, false
	for len(records) < maxRecordCount {
		value, length, err := j.scanValue(rest, pending.isFinal)
		if err != nil && !isMasked {
			rest, isMasked = decode.MaskNonFinite(rest[length:]), true
			record.Offset += int64(bytes.Count(pending.text[len(pending.text)-len(rest)-length:][:length], []byte{pending.newline}))
			continue
		}
		record.Offset += int64(bytes.Count(rest[:length-len(value)], []byte{pending.newline}))
		if err != nil {
			return framedChunk{}, &lineError{record.Offset, err}
		}
		if rest = rest[length:]; value == nil {
			break
		}
		end := len(pending.text) - len(rest)
		record.Value = pending.text[end-len(value) : end] // not masked
		records = append(records, record)
		record.Offset += int64(bytes.Count(value, []byte{pending.newline}))
	}
	return framedChunk{newSliceChunk(records), len(pending.text) - len(rest), int(record.Offset - pending.firstRecord.Offset)}, nil
}

// trimPartialToken removes from the end of text the start of a NaN, an Infinity or a byte-order mark.
func trimPartialToken(text []byte) []byte {
	for _, token := range []string{"NaN", "-Infinity", "Infinity", string(byteOrderMark)} {
		for length := len(token) - 1; length > 0; length-- {
			if bytes.HasSuffix(text, []byte(token[:length])) && !bytes.HasSuffix(text, []byte(token)) {
				return text[:len(text)-length]
			}
		}
	}
	return text
}

// scanValue returns the next value, or nil if it is incomplete, and the number of bytes consumed.
func (j *jsonValuesFramer) scanValue(text []byte, isFinal bool) (value []byte, length int, err error) {
	rest := j.skipPunctuation(text)
	length = len(text) - len(rest)
	switch {
	case len(rest) == 0 && isFinal && j.state != outsideArray:
		return nil, length, errors.New("not valid JSON: the file ends inside an array")
	case len(rest) == 0:
		return nil, length, nil
	case j.state == afterItem:
		return nil, length, errors.New("not valid JSON: a comma or ] is missing after the array's last item")
	}
	j.parser.ResetBytes(rest)
	value, err = j.parser.Raw()
	isIncomplete := !isFinal && (len(value) == len(rest) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF))
	switch {
	case isIncomplete && len(rest) > decode.MaxRecordBytes:
		return nil, length, decode.ErrRecordTooLong
	case isIncomplete:
		return nil, length, nil
	case err != nil:
		return nil, length, decode.NewSyntaxError(err, rest)
	case j.state != outsideArray:
		j.state = afterItem
	}
	return value, length + len(value), nil
}

func (j *jsonValuesFramer) skipPunctuation(text []byte) []byte {
	for ; ; text = text[1:] {
		switch text = trimJSONSpace(text); {
		case len(text) == 0:
			return text
		case text[0] == '[' && j.state == outsideArray:
			j.state = atArrayStart
		case text[0] == ',' && j.state == afterItem:
			j.state = afterComma
		case text[0] == ']' && (j.state == atArrayStart || j.state == afterItem):
			j.state = outsideArray
		default:
			return text
		}
	}
}

// trimJSONSpace also removes a byte-order mark, which concatenating files leaves between values.
func trimJSONSpace(text []byte) []byte {
	return bytes.TrimLeft(bytes.TrimPrefix(bytes.TrimLeft(text, whitespace), byteOrderMark), whitespace)
}

func newSliceChunk(records []ingest.Record) ingest.Chunk {
	return ingest.Chunk{RecordCount: len(records), Records: func(yield func(*ingest.Record) bool) {
		for i := range records {
			if !yield(&records[i]) {
				return
			}
		}
	}}
}
