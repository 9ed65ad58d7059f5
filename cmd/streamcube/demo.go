package main

import (
	"context"
	"os"
	"strings"

	"streamcube/server/demo"
)

type demoCommand struct{}

func (*demoCommand) Run(ctx context.Context, a *app) error {
	program := os.Args[0]
	if strings.Contains(program, "go-build") { // `go run` executes a binary in the build cache
		program = "go run ./cmd/streamcube"
	}
	return demo.Run(ctx, demo.Options{Memory: a.memory, Output: a.stdout, Program: program})
}
