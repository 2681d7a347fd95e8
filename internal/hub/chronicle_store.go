package hub

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"jetlag/internal/hub/history"
	"jetlag/internal/link/natslink"
)

// placeKey is that of no page, since those have three tokens.
const placeKey = "place"

func pageKey(key history.Key) string {
	return fmt.Sprintf("%s.%s.%d", natslink.Token(key.Board), key.Run, key.Page)
}

func parsePageKey(text string) (key history.Key, ok bool) {
	tokens := strings.Split(text, ".")
	if len(tokens) != 3 {
		return key, false
	}
	key.Board, ok = natslink.Name(tokens[0])
	key.Run = tokens[1]
	var err error
	key.Page, err = strconv.ParseUint(tokens[2], 10, 64)
	return key, ok && err == nil
}

// load reads the stored pages and moves on to their place, unless the stream still has all that the book lacks.
func (c *chronicle) load(ctx context.Context) error {
	batches, err := c.batchesState(ctx)
	if err != nil {
		return err
	}
	if place := c.place.Load(); place > 0 && place+1 >= batches.FirstSeq {
		return nil
	}
	var place uint64
	if _, err := c.pages.get(ctx, placeKey, &place); err != nil {
		return err
	}
	if err := c.loadPages(ctx); err != nil {
		return err
	}
	if batches, err = c.batchesState(ctx); err != nil {
		return err
	}
	if place <= batches.LastSeq { // Otherwise the stream of batches has been made anew.
		c.place.Store(max(place, c.place.Load()))
	}
	return nil
}

// loadPages reads until it has seen the end that the stream's leader knows, since the scan may ask a server that lags.
func (c *chronicle) loadPages(ctx context.Context) (err error) {
	for {
		from := c.loaded
		c.loaded, err = c.pages.scan(ctx, ">", from, func(text string, revision uint64, data []byte) error {
			key, ok := parsePageKey(text)
			if !ok {
				return nil
			}
			var stored history.Record
			if err := decode(data, &stored); err != nil {
				return err
			}
			c.book.Load(key, &stored, revision)
			return nil
		})
		if err != nil {
			return err
		}
		state, err := c.pages.state(ctx)
		if err != nil || state.Msgs == 0 || c.loaded >= state.LastSeq {
			return err
		}
		if c.loaded == from {
			return fmt.Errorf("a server is behind on the stream %s", historyStream)
		}
	}
}

// save stores what has changed. It then pauses for as long as keeps its writes to a small share of the disk's.
func (c *chronicle) save(ctx context.Context, now time.Time) error {
	const bytesPerSecond, longestPause = 500e3, 30 * time.Second
	tidy := now.After(c.nextTidy)
	if tidy {
		c.nextTidy = now.Add(time.Minute)
	}
	keys := c.book.Unsaved(now, tidy)
	var written atomic.Int64
	writers, writing := errgroup.WithContext(ctx)
	writers.SetLimit(mostWriters / 4) // Pages are larger than the other records.
	for _, key := range keys {
		writers.Go(func() error { return c.savePage(writing, key, &written) })
	}
	err := writers.Wait()
	pause := time.Duration(float64(written.Load()) / bytesPerSecond * float64(time.Second))
	c.nextSave = time.Now().Add(min(max(pause, time.Second), longestPause))
	if err != nil || len(keys) == 0 && c.saved == c.place.Load() {
		return err
	}
	return errors.Join(c.savePlace(ctx), c.forgetDiscarded(ctx))
}

// savePage leaves a page that another hub has stored with more batches.
func (c *chronicle) savePage(ctx context.Context, key history.Key, written *atomic.Int64) error {
	const largest = MaxMessage - 4096
	if ctx.Err() != nil {
		return ctx.Err()
	}
	page, batches, revision, err := c.book.Encode(key)
	if err != nil || len(page) > largest { // Only forged batches make such a page. It must not hold up the others.
		c.book.Forget(key)
		return err
	}
	written.Add(int64(len(page)))
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	for {
		revision, err = c.pages.put(ctx, pageKey(key), page, revision)
		if !errors.Is(err, errConflict) {
			break
		}
		var theirs history.Record
		if revision, err = c.pages.get(ctx, pageKey(key), &theirs); err != nil || theirs.Seen.Count > batches {
			break
		}
	}
	if err == nil {
		c.book.Saved(key, revision)
	}
	return err
}

func (c *chronicle) savePlace(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	place := c.place.Load()
	err := c.pages.overwrite(ctx, placeKey, place)
	if err == nil {
		c.saved = place
	}
	return err
}

// forgetDiscarded drops the pages that the store has discarded to make room, which bounds the book.
func (c *chronicle) forgetDiscarded(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	state, err := c.pages.state(ctx)
	if err != nil {
		return err
	}
	for _, key := range c.book.StoredBefore(state.FirstSeq) {
		revision, err := c.pages.get(ctx, pageKey(key), new(struct{}))
		switch {
		case err != nil:
			return err
		case revision == 0:
			c.book.Forget(key)
		default: // Another hub has stored it since.
			c.book.Saved(key, revision)
		}
	}
	return nil
}
