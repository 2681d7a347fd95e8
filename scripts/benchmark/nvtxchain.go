package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
)

// nvtxChain holds a chain of NVTX marks across three processes against the program's own account.
func (b *bench) nvtxChain() error {
	const budgets = "version = 1\n[[chain]]\nname = \"capture-to-command\"\n" +
		"from = \"nvtx:capture\"\nto = \"nvtx:command\"\nbudget = \"8ms\"\n"
	file := filepath.Join(b.dir, "chain.toml")
	if err := os.WriteFile(file, []byte(budgets), 0o600); err != nil {
		return err
	}
	own, s, err := b.watch("--budgets "+file, "watch-check/chain")
	if err != nil {
		return err
	}
	if len(s.Chains) == 0 {
		return errors.New("watch found no chain")
	}
	chain := s.Chains[0]
	latency := chain.Latency["end_to_end"]
	isNear := func(got, want float64) bool { return math.Abs(got/want-1) <= 0.02 }
	agrees := chain.Frames == own.Frames && chain.Misses == own.Misses && chain.Missing == 0 &&
		isNear(latency.P50, own.P50) && isNear(latency.P99, own.P99)
	const figures = "%d messages, %d misses, p50 %.1f us, p99 %.1f us"
	fmt.Println("\na chain of NVTX marks across three processes")
	fmt.Printf("  own    "+figures+"\n", own.Frames, own.Misses, own.P50, own.P99)
	fmt.Println("  watch ", b.check(agrees, figures, chain.Frames, chain.Misses, latency.P50, latency.P99))
	for _, hop := range chain.Hops {
		fmt.Printf("  %-8s %d misses; p50 of queue %.1f, host %.1f and gpu %.1f us\n",
			hop.Name, hop.Misses, hop.Latency["queue"].P50, hop.Latency["host"].P50, hop.Latency["gpu"].P50)
	}
	return nil
}
