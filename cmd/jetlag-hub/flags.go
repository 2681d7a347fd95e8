package main

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"jetlag/internal/sys/bytesize"
)

// parseAge takes days too, which Go's own syntax lacks.
func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if days, found := strings.CutSuffix(text, "d"); found {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		age = time.Duration(n) * 24 * time.Hour
	}
	if err != nil || age < time.Second {
		return 0, errors.New("give a time of at least 1s with its unit, such as 12h or 30d")
	}
	return age, nil
}

func parseSize(text string) (int64, error) {
	if size := bytesize.Parse(text); size >= 4e6 {
		return size, nil
	}
	return 0, errors.New("give a size of at least 4MB with its unit, such as 500MB or 2TB")
}

// resolve turns a flag's address into the one that is both checked and listened at.
func resolve(flag, address string) (*net.TCPAddr, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || address == "" {
		return nil, fmt.Errorf("give --%s an address of this machine and a port, such as 127.0.0.1:8000, or :8000 for all its addresses", flag)
	}
	return resolved, nil
}
