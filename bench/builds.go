package main

import (
	"encoding/json"
	"io"
	"os"
	"slices"
)

// newStreamcubeTarget returns a target that runs streamcube with args, which must build the cube of w.
func (b *bench) newStreamcubeTarget(name string, w workload, args ...string) benchmarkTarget {
	return benchmarkTarget{name, func(dir string) measurement { return b.measureCommand(w, dir, b.newCommandLine(dir, args...)) }}
}

func (b *bench) measureCommand(w workload, dir string, commandLine []string) measurement {
	s := runProcess(nil, commandLine...).measurement
	s.storedBytes, s.rows = getDirectorySize(dir), b.runQuery(dir, w.formatComparisonQuery())
	return s
}

// newLoadTarget returns a target that loads the events of w, with extraLines appended to its cube file.
func (b *bench) newLoadTarget(name string, w workload, extraLines ...string) benchmarkTarget {
	return b.newStreamcubeTarget(name, w, "load", b.writeCubeFile(w, extraLines...), b.ensureEventFile(b.getEventSet(w)))
}

func (b *bench) benchmarkLoads() {
	for i, w := range workloads {
		file := b.ensureEventFile(b.getEventSet(w))
		s := b.compareTargets(w.Name, b.newLoadTarget("streamcube", w), b.newPeerLoadTarget(duckDB, w, file), b.newPeerLoadTarget(clickHouse, w, file))
		b.report.addMinTarget(w.Name+": speed over the faster peer's", min(s[1].seconds, s[2].seconds)/s[0].seconds, []float64{2, 4, 6}[i])
		b.report.addMaxTarget(w.Name+": bytes over the smaller peer's", float64(s[0].storedBytes)/float64(min(s[1].storedBytes, s[2].storedBytes)), 1)
	}
}

func (b *bench) newDrainTarget(w workload) benchmarkTarget {
	file := b.writeCubeFile(w, "topics: ["+b.ensureTopic(b.getEventSet(w))+"]")
	return b.newStreamcubeTarget("streamcube", w, "run", file, "--brokers", b.ensureBroker().address, "--until-caught-up", "--listen", formatLoopbackAddress(0))
}

func (b *bench) benchmarkDrains() {
	for i, w := range workloads {
		e := b.getEventSet(w)
		newClickHouseTarget := func(name string, isRaw bool) benchmarkTarget {
			return b.newPeerTarget(name, clickHouse, "drain_topic",
				taskArguments{"cube": w, "brokers": b.ensureBroker().address, "topic": b.ensureTopic(e), "event_count": e.count, "is_raw": isRaw})
		}
		targets := []benchmarkTarget{b.newDrainTarget(w), newClickHouseTarget("ClickHouse, the same cuboids", false)}
		if w.Name == narrow.Name {
			targets = append(targets, newClickHouseTarget("ClickHouse, only the raw rows", true))
		}
		s := b.compareTargets(w.Name, targets...)
		b.report.addMinTarget(w.Name+": speed over ClickHouse's with the same cuboids", s[1].seconds/s[0].seconds, []float64{4, 6, 20}[i])
		if len(s) > 2 {
			b.report.addMinTarget(w.Name+": speed over ClickHouse's with only the raw rows", s[2].seconds/s[0].seconds, 2)
		}
	}
}

func (b *bench) benchmarkMerges() {
	for _, w := range workloads {
		partsDirectory := b.loadParts(w, 16)
		s := b.compareTargets(w.Name, b.newLoadTarget("one load", w), benchmarkTarget{"merge --all", func(dir string) measurement {
			abortOnError(os.CopyFS(dir, os.DirFS(partsDirectory)))
			runProcess(nil, "sync", "--file-system", dir)
			s := b.measureCommand(w, dir, b.newCommandLine(dir, "merge", w.Name, "--all"))
			b.reportUnmerged(w, dir)
			return s
		}})
		b.report.addMaxTarget(w.Name+": the merge's time over the load's", s[1].seconds/s[0].seconds, 1)
	}
}

// reportUnmerged reports an incomplete merge, whose time would be misleadingly short.
func (b *bench) reportUnmerged(w workload, dir string) {
	var segments []any
	abortOnError(json.Unmarshal([]byte(runProcess(nil, b.newCommandLine(dir, "segments", w.Name, "--json")...).output), &segments))
	if len(segments) > 1 {
		b.report.addRow("Incomplete merge | Remaining segments", "%s | %d", w.Name, len(segments))
	}
}

// loadParts splits the events of w into partCount ranges, loads each separately, and returns the data directory.
func (b *bench) loadParts(w workload, partCount int64) string {
	dir, file, e := must(os.MkdirTemp(b.scratchDirectory, "")), b.writeCubeFile(w), b.getEventSet(w)
	for part := range partCount {
		reader, writer := io.Pipe()
		go func() {
			writer.CloseWithError(e.writeJSONLines(writer, e.count*part/partCount, e.count*(part+1)/partCount))
		}()
		runProcess(reader, b.newCommandLine(dir, "load", file, "-")...)
	}
	return dir
}

func (b *bench) benchmarkCores() {
	for _, w := range workloads {
		args := []string{"load", b.writeCubeFile(w), b.ensureEventFile(b.getEventSet(w))}
		newPinnedTarget := func(name, cores string) benchmarkTarget {
			return benchmarkTarget{name, func(dir string) measurement {
				return b.measureCommand(w, dir, slices.Concat([]string{"taskset", "--cpu-list", cores}, b.newCommandLine(dir, args...)))
			}}
		}
		s := b.compareTargets(w.Name, newPinnedTarget("one core", "0"), newPinnedTarget("two cores", "0,1"))
		b.report.addMinTarget(w.Name+": two cores' speed over one's", s[0].seconds/s[1].seconds, 1.7)
	}
}

func (b *bench) benchmarkPlanner() {
	s := b.compareTargets(wide.Name, b.newLoadTarget("every cuboid", wide), b.newLoadTarget("planner: true", wide, "build: {planner: true}"))
	b.report.addMinTarget("Time without the planner over time with it", s[0].seconds/s[1].seconds, 3)
	b.report.addMinTarget("Bytes without the planner over bytes with it", float64(s[0].storedBytes)/float64(s[1].storedBytes), 3)
}

func (b *bench) getLayeredEventSets() []eventSet {
	return []eventSet{{b.scaleCount(5e6), 0}, {b.scaleCount(5e6), 1}}
}

// benchmarkLayered uses the algorithm `auto`, which switches to layered when a merge exceeds its memory limit.
func (b *bench) benchmarkLayered() {
	cube, e := b.writeCubeFile(wide), b.getLayeredEventSets()
	first, second := b.ensureEventFile(e[0]), b.ensureEventFile(e[1])
	newTarget := func(name string, flags ...string) benchmarkTarget {
		return benchmarkTarget{name, func(dir string) (total measurement) {
			for _, step := range [][]string{{"load", cube, first}, {"load", cube, second}, {"merge", wide.Name, "--all"}} {
				s := b.measureCommand(wide, dir, b.newCommandLine(dir, append(step, flags...)...))
				total = measurement{total.seconds + s.seconds, max(total.peakMemory, s.peakMemory), s.storedBytes, s.rows}
			}
			b.reportUnmerged(wide, dir)
			return total
		}}
	}
	s := b.compareTargets("wide: two loads of five times its events, and their merge", newTarget("default memory"), newTarget("--memory 512MiB", "--memory", "512MiB"))
	b.report.addMaxTarget("Time in 512 MiB over time unconstrained", s[1].seconds/s[0].seconds, 2)
	b.report.addMaxTarget("Peak memory over 512 MiB", float64(s[1].peakMemory)/(512<<20), 1.25)
}

func (b *bench) benchmarkFormats() {
	cube, e := b.writeCubeFile(narrow), b.getEventSet(narrow)
	for _, format := range []string{"csv", "parquet"} {
		file := b.ensureConvertedFile(e, format)
		s := b.compareTargets("narrow from "+format, b.newStreamcubeTarget("streamcube", narrow, "load", cube, file), b.newPeerLoadTarget(duckDB, narrow, file))
		b.report.addMinTarget(format+": speed over DuckDB's", s[1].seconds/s[0].seconds, 1)
	}
	s := b.compareTargets("narrow", b.newLoadTarget("streamcube from JSON", narrow), b.newStreamcubeTarget("streamcube from Avro", narrow, "load", cube, b.ensureConvertedFile(e, "avro")))
	b.report.addMinTarget("avro: speed over JSON's", s[0].seconds/s[1].seconds, 1)
}
