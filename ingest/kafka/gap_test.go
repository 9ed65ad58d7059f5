package kafka_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"streamcube/admin"
	"streamcube/catalog"
	"streamcube/ingest/kafka"
	"streamcube/test/testbed"
)

// waitForProblem waits until the consumer's problem contains substring, or is nil if substring is "".
func (f *fixture) waitForProblem(consumer *kafka.Consumer, substring string) {
	f.t.Helper()
	testbed.WaitUntil(f.t, "the problem "+substring, func() bool {
		_, problem := consumer.GetProgress()
		if problem == nil || substring == "" {
			return problem == nil && substring == ""
		}
		return strings.Contains(admin.AddAdvice(problem).Error(), substring)
	})
}

func (f *fixture) deleteBefore(offset int64) {
	before := kadm.Offsets{}
	before.AddOffset(f.Name, 0, offset, -1)
	deleted, err := f.Admin.DeleteRecords(f.t.Context(), before)
	require.NoError(f.t, err)
	require.NoError(f.t, deleted.Error())
}

func TestDeletedOffsetsStopTheCube(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.requireCatchUp(10)
	f.deleteBefore(10) // These were read.
	f.requireCatchUp(10)

	f.ProduceRecords(0, append(newEvents(500, 505), newEvents(10, 20)...)...)
	f.deleteBefore(15)
	f.requireStoppedThenResume("deleted offsets 10 to 14 of partition 0")
	f.requireCatchUp(20)
}

func TestDeletionIsDetectedInAPreviouslyEmptyPartition(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.requireCatchUp(0)
	f.ProduceRecords(0, newEvents(500, 505)...)
	f.deleteBefore(5)
	f.requireStoppedThenResume("deleted offsets 0 to 4")
	f.requireCatchUp(0)
}

func TestRecreatedTopicStopsTheCube(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.ProduceRecords(1, newEvents(10, 20)...)
	f.requireCatchUp(20)
	f.Delete()
	f.Create(1, nil)
	f.ProduceRecords(0, newEvents(20, 100)...)
	f.requireStopped("deleted and created again")
	f.resumeFrom(catalog.FromEarliest)
	f.requireCatchUp(100)
}

func TestRunningConsumerStopsAndContinuesAfterResume(t *testing.T) {
	f := newFixture(t, testbed.GetBrokers(t))
	consumer, _ := f.startConsumer()
	f.ProduceRecords(0, newEvents(0, 10)...)
	f.waitForEvents(10)
	f.Delete()
	f.Create(2, nil)
	f.ProduceRecords(0, newEvents(10, 100)...)
	f.waitForProblem(consumer, "streamcube resume t")
	testbed.RequireEvents(t, f.catalog, "t", 10)

	f.resumeFrom(catalog.FromEarliest)
	f.waitForEvents(100)
	f.waitForProblem(consumer, "")
}

// A position beyond the end of the log simulates a truncation.
func TestTruncationStopsTheCube(t *testing.T) {
	for name, keepEpoch := range map[string]bool{"by epoch": true, "by range": false} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, testbed.GetBrokers(t))
			f.ProduceRecords(0, newEvents(0, 10)...)
			f.requireCatchUp(10)
			from := f.getPositions()
			ahead := from[f.getFirstPartition()]
			if ahead.Offset = 15; !keepEpoch {
				ahead.Epoch = -1
			}
			moved := catalog.Edit{Definition: f.definition, From: from, To: catalog.Positions{f.getFirstPartition(): ahead}}
			require.NoError(t, f.catalog.Commit(t.Context(), moved))

			f.requireStoppedThenResume("to offset 10, after it was read up to 15")
			f.ProduceRecords(0, newEvents(10, 20)...)
			f.requireCatchUp(20)
		})
	}
}
