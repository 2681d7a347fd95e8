package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/flate"
)

// largestTop bounds what a reply may unpack to.
const largestTop = 16 << 20

// deflated makes a reply that is cheap enough to be asked for each second, on a serial line that also carries runs.
func deflated(value any) (reply, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return reply{}, err
	}
	var packed bytes.Buffer
	err = flate.StatelessDeflate(&packed, text, true, nil) // It keeps no tables in the agent's memory.
	return reply{rest: packed.Bytes()}, err
}

func inflate(packed []byte, into any) error {
	text := io.LimitReader(flate.NewReader(bytes.NewReader(packed)), largestTop)
	if err := json.NewDecoder(text).Decode(into); err != nil {
		return fmt.Errorf("the board's answer cannot be read (%w): use the same version of jetlag at both ends", err)
	}
	return nil
}

// Top reads the board's present state into a value, with no more than so many rows after the skipped ones.
func (c Client) Top(ctx context.Context, skip, rows int, into any) error {
	answer, err := c.ask(ctx, request{Command: askTop, Skip: skip, Rows: rows})
	if said, ok := errors.AsType[refusal](err); ok && strings.HasPrefix(string(said), "unknown command") {
		return errors.New("the board's agent is too old for top: upgrade it, and restart it")
	}
	if err != nil {
		return err
	}
	return inflate(answer.rest, into)
}
