package main

import (
	"cmp"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
)

// measurement is the cost of one run, and the result of the comparison query after it.
type measurement struct {
	seconds                 float64
	peakMemory, storedBytes uint64
	rows                    resultSet
}

// benchmarkTarget is a system under test. run executes the workload once, and writes to the empty directory dir.
type benchmarkTarget struct {
	name string
	run  func(dir string) measurement
}

// compareTargets runs the targets in turn, requires equal query results, and reports and returns their medians.
func (b *bench) compareTargets(label string, targets ...benchmarkTarget) []measurement {
	measurements, totalSeconds := make([][]measurement, len(targets)), make([]float64, len(targets))
	for run := range b.Runs {
		for i, target := range targets {
			if run > 0 && totalSeconds[i] >= b.TimeLimit.Seconds() {
				continue
			}
			s := b.runTargetOnce(target)
			log.Printf("%s, %s: %.2f s", label, target.name, s.seconds)
			measurements[i], totalSeconds[i] = append(measurements[i], s), totalSeconds[i]+s.seconds
			abortOnError(s.rows.checkEqual(measurements[0][0].rows, label+", "+target.name))
		}
	}
	medians := make([]measurement, len(targets))
	for i, runs := range measurements {
		m := computeMedian(runs)
		b.report.addRow("Workload | System | Runs | Seconds | Peak memory | Stored", "%s | %s | %d | %.2f | %s | %s",
			label, targets[i].name, len(runs), m.seconds, humanize.IBytes(m.peakMemory), humanize.IBytes(m.storedBytes))
		medians[i] = m
	}
	return medians
}

func (b *bench) runTargetOnce(target benchmarkTarget) measurement {
	dir := must(os.MkdirTemp(b.scratchDirectory, ""))
	defer os.RemoveAll(dir)
	return target.run(dir)
}

// computeMedian returns the median run, with the maximum peak memory of all runs. For an even count, the time is
// the mean of the two middle runs.
func computeMedian(runs []measurement) measurement {
	slices.SortFunc(runs, func(a, b measurement) int { return cmp.Compare(a.seconds, b.seconds) })
	middle := runs[len(runs)/2]
	middle.seconds = (middle.seconds + runs[(len(runs)-1)/2].seconds) / 2
	for _, run := range runs {
		middle.peakMemory = max(middle.peakMemory, run.peakMemory)
	}
	return middle
}

func getDirectorySize(dir string) (bytes uint64) {
	abortOnError(filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			bytes += uint64(must(entry.Info()).Size())
		}
		return err
	}))
	return bytes
}
