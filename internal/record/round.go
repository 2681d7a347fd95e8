package record

// A sweep stores each round's own run inside its file. These two functions are the way in and the way out.

// IntoRound returns what a sweep keeps of a batch of one round's run, if it keeps anything. Rounds count from 1.
// The end of a run that was not interrupted becomes the round's mark, to which the sweep adds its own tally.
func IntoRound(round int, b Batch) (kept Batch, ok bool) {
	kept = Batch{Kind: b.Kind, InRound: round}
	switch b.Kind {
	case KindFrames:
		kept.Frames = b.Frames
	case KindTelemetry:
		kept.Telemetry = b.Telemetry
	case KindSeries:
		// Findings and examples would fill the file, round after round.
		kept.Series = new(*b.Series)
		kept.Series.Findings = nil
		kept.Series.Examples = nil
	case KindChain:
		kept.Chain = b.Chain
	case KindMessages:
		kept.Messages = b.Messages
	case KindEnd:
		kept.Kind = KindRound
		kept.Round = &Round{Tally: *b.Tally, End: *b.End}
		return kept, !b.End.Interrupted
	default:
		return kept, false
	}
	return kept, true
}

// OutOfRound returns a batch of a sweep's round as one of a run of its own, with this sequence number.
func OutOfRound(b *Batch, seq uint64) Batch {
	own := Batch{
		Kind:      b.Kind,
		Seq:       seq,
		Frames:    b.Frames,
		Telemetry: b.Telemetry,
		Series:    b.Series,
		Chain:     b.Chain,
		Messages:  b.Messages,
	}
	if b.Round != nil {
		own.Kind = KindEnd
		own.Tally = &b.Round.Tally
		own.End = &b.Round.End
	}
	return own
}
