package reject

import (
	"encoding/hex"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"streamcube/internal/storage"
)

var examples = []Reject{
	{Origin: "t", Partition: 2, Offset: 7, Time: time.UnixMilli(-1).UTC(), Cause: "c", Value: []byte{0, 255}, Key: []byte{},
		Headers: []Header{{Key: "h"}, {Key: "", Value: []byte("v")}}},
	{Origin: "f", Partition: -1, Offset: 1, Format: FormatOverlong},
}

func TestEncodingIsTheStorageFormat(t *testing.T) {
	require.Equal(t, "040e01040274026300"+"0400ff"+"00"+"026801"+"000276"+"0102ffdfe6a2e2a01c00026600106f7665726c6f6e670101",
		hex.EncodeToString(encodeRejects(examples)))
}

func TestFileRoundTripsEveryField(t *testing.T) {
	store := storage.NewDisk(t.TempDir())
	require.NoError(t, storage.WriteFile(t.Context(), store, "rejects", NewWriter(examples)))
	rejects, err := ReadFile(t.Context(), store, "rejects")
	require.NoError(t, err)
	require.Equal(t, examples, rejects)
}

func TestTruncatedDataIsAnError(t *testing.T) {
	data := encodeRejects(examples[:1])
	for length := 1; length < len(data); length++ {
		_, err := decodeRejects(data[:length])
		require.ErrorIs(t, err, errTruncated)
	}
}
