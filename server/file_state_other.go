//go:build !linux

package server

func isOpenForWriting(string) bool { return false }
