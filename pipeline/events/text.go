package events

func openText(source, Options) (*recording, error) { return nil, errUnknownFormat }
