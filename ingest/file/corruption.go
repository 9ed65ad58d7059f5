package file

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// maxBlockBytes limits the decompressed size of an Avro block, a Parquet page, or an Arrow record batch or buffer.
const maxBlockBytes = 256 << 20

var errLargeBlock = fmt.Errorf("the file is damaged, or has a block larger than the limit of %d MiB: rewrite it with smaller blocks", maxBlockBytes>>20)

// recoverCorruption turns a panic into an error: the Parquet and Arrow libraries panic on some corrupt input.
func recoverCorruption(err *error) {
	cause := recover()
	if panicErr, _ := cause.(error); errors.Is(panicErr, errLargeBlock) {
		*err = panicErr
	} else if cause != nil {
		*err = newCorruptionError(cause)
	}
}

// newCorruptionError does not wrap cause, which may be io.EOF and would then be treated as the end of the file.
func newCorruptionError(cause any) error {
	return fmt.Errorf("the file is damaged, or uses an unsupported feature: %v", cause)
}

// boundedAllocator panics with errLargeBlock if a size in a file makes Arrow's readers allocate more than maxBlockBytes.
type boundedAllocator struct{ memory.GoAllocator }

func (m *boundedAllocator) Allocate(size int) []byte { return m.Reallocate(size, nil) }

func (m *boundedAllocator) Reallocate(size int, old []byte) []byte {
	if size > maxBlockBytes {
		panic(errLargeBlock)
	}
	return m.GoAllocator.Reallocate(size, old)
}
