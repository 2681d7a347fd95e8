package main

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"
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

var sizeSyntax = regexp.MustCompile(`^(\d{1,9}(?:\.\d+)?) ?([mgt]i?)b?$`)

func parseSize(text string) (int64, error) {
	units := map[string]float64{"m": 1e6, "g": 1e9, "t": 1e12, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}
	if parts := sizeSyntax.FindStringSubmatch(strings.ToLower(text)); parts != nil {
		number, _ := strconv.ParseFloat(parts[1], 64) // the syntax is checked
		if size := number * units[parts[2]]; size >= 4e6 && size <= 1e16 {
			return int64(size), nil
		}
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
