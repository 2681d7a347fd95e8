package session

import (
	"jetlag/internal/measure/recorder"
	"jetlag/internal/record"
	"jetlag/profiles"
)

// underProfile has the clocks set to a profile while it calls measure. An empty profile leaves them alone, needs no
// root, and reaches measure as nil. Either way, the manifest names all that is in force.
func (s *session) underProfile(p profiles.Profile, measure func(*record.Profile, recorder.Output) error) error {
	if p.IsEmpty() {
		inForce := recorder.InForce(s.Clocks.Controller)
		out := s.output()
		out.Write = func(b *record.Batch) error {
			if b.Kind == record.KindManifest {
				b.Manifest.Profile = inForce
			}
			return s.write(b)
		}
		return measure(nil, out)
	}
	return s.Clocks.Hold(s.status.Warn, func(held *profiles.Session) error {
		plan, err := held.Apply(p)
		if err != nil {
			return err
		}
		out := s.output()
		out.Write = func(b *record.Batch) error {
			switch {
			case b.Kind == record.KindManifest:
				b.Manifest.Notes = append(b.Manifest.Notes, plan.Notes...)
			case b.End != nil:
				b.End.Released = held.Released()
			}
			return s.write(b)
		}
		described := recorder.Profile(p, plan)
		if inForce := recorder.InForce(s.Clocks.Controller); inForce != nil {
			described.Name = inForce.Name
		}
		return measure(described, out)
	})
}
