package cut

import "jetlag/internal/measure/watch/calls"

// traffic is what a turn's calls show of its input going to the GPU, and of its result coming back.
type traffic struct {
	// onInput is the work with its first kernel after its first upload, or else with its first kernel.
	onInput                    *work
	uploaded, launchedOnUpload bool
	// expectsResult says that it has queued a download since its last wait, or ends with an event or a callback.
	expectsResult, downloads bool
	// uploadsAhead counts the times that it went on to an upload without having waited for a download.
	uploadsAhead   int
	justDownloaded bool
	// callsBack says that it has queued a host function behind its latest work.
	callsBack bool
}

func (t *traffic) add(e *event) {
	if e.Submits() {
		t.addSubmission(e)
	}
	// An event that a stream waits for, or that more work follows, only orders streams.
	if e.Kind == calls.WaitEvent {
		t.expectsResult = t.downloads || t.callsBack
	}
	if e.Submits() || e.handsOver() {
		t.downloads = t.downloads || e.Has(calls.ToHost)
		t.expectsResult = t.downloads || e.handsOver()
		t.callsBack = e.Kind == calls.HostFunc || t.callsBack && !e.Submits()
	}
}

func (t *traffic) addSubmission(e *event) {
	if t.justDownloaded && t.downloads && e.Has(calls.ToDevice) {
		t.uploadsAhead++
	}
	t.justDownloaded = e.Has(calls.ToHost)
	t.uploaded = t.uploaded || e.Has(calls.ToDevice)
	if e.isLaunch() && !t.launchedOnUpload && (t.onInput == nil || t.uploaded) {
		t.onInput = e.work
		t.launchedOnUpload = t.uploaded
	}
}
