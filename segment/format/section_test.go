package format_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"streamcube/segment/format"
	"streamcube/test/storagetest"
)

func TestOpenSectionsReadsARangeOfVersions(t *testing.T) {
	fileFormat := format.Format{Magic: [4]byte{'T', 'E', 'S', 'T'}, MinVersion: 2, Version: 3}
	for version, isSupported := range map[uint32]bool{1: false, 2: true, 3: true, 4: false} {
		var file bytes.Buffer
		_, err := format.NewSectionWriter(&file).FinishFile(format.Format{Magic: fileFormat.Magic, Version: version}, []byte("footer"))
		require.NoError(t, err)
		_, footer, err := format.OpenSections(t.Context(), storagetest.NewMemoryWithFile("t/1.test", file.Bytes()), "t/1.test", fileFormat)
		if isSupported {
			require.NoError(t, err)
			require.Equal(t, "footer", string(footer))
		} else {
			require.ErrorIs(t, err, format.ErrUnsupportedVersion)
			require.NotErrorIs(t, err, format.ErrDamaged)
			require.ErrorContains(t, err, "t/1.test")
		}
	}
}
