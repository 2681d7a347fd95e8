package pipeline

import "structs"

// Parameters of the plane fit; internal/sys/kernels/cuda/flow.h has the same.
const (
	radius     = 2      // a fit looks at 5 by 5 pixels
	windowUS   = 50_000 // and at those that fired within this time of the event
	minPoints  = 8
	slopeScale = 16   // slopes are in 1/16 µs per pixel
	minSlope   = 1000 // 16 pixels a millisecond; a flatter plane is a flash, not motion
)

// side is the width and the height of a patch: the pixels that a fit looks at.
const side = 2*radius + 1

// moments are the sums that a least-squares fit of dt = a·dx + b·dy + c needs.
// fit_amd64.s relies on their order.
type moments struct {
	_                   structs.HostLayout
	n, x, y, xx, yy, xy int16
	t, xt, yt           int32
	tt                  int64
}

// gatherPortably sums over those pixels of a patch that fired at about the time of its centre.
// The patch begins at its top left corner, and its rows are stride apart.
func (m *moments) gatherPortably(patch []uint64, stride int) {
	*m = moments{}
	time := patch[radius*stride+radius]
	for i := range side {
		row := (*[side]uint64)(patch[i*stride:])
		n0, t0 := recent(row[0] - time)
		n1, t1 := recent(row[1] - time)
		n2, t2 := recent(row[2] - time)
		n3, t3 := recent(row[3] - time)
		n4, t4 := recent(row[4] - time)
		dy := int64(i - radius)
		n := n0 + n1 + n2 + n3 + n4
		x := 2*(n4-n0) + n3 - n1
		t := t0 + t1 + t2 + t3 + t4
		m.n += int16(n)
		m.x += int16(x)
		m.y += int16(dy * n)
		m.t += int32(t)
		m.xx += int16(4*(n4+n0) + n3 + n1)
		m.yy += int16(dy * dy * n)
		m.xy += int16(dy * x)
		m.xt += int32(2*(t4-t0) + t3 - t1)
		m.yt += int32(dy * t)
		m.tt += t0*t0 + t1*t1 + t2*t2 + t3*t3 + t4*t4
	}
}

// recent returns 1 and a neighbour's time if that is within the window, and otherwise zeros.
// It compiles to no branch, since a CPU cannot predict which side of an edge a pixel is on.
func recent(since uint64) (n, dt int64) {
	if since+windowUS <= 2*windowUS {
		n = 1
	}
	return n, int64(since) & -n
}

// velocity solves the fit, and returns the flow (a, b)/(a²+b²) in pixels per second.
func (m *moments) velocity() (vx, vy int32, ok bool) {
	n := int64(m.n)
	x := int64(m.x)
	y := int64(m.y)
	t := int64(m.t)
	xx := n*int64(m.xx) - x*x
	yy := n*int64(m.yy) - y*y
	xy := n*int64(m.xy) - x*y
	xt := n*int64(m.xt) - x*t
	yt := n*int64(m.yt) - y*t
	tt := n*m.tt - t*t
	determinant := xx*yy - xy*xy
	if n < minPoints || determinant <= 0 {
		return 0, 0, false
	}
	a := slopeScale * (xt*yy - yt*xy) / determinant
	b := slopeScale * (yt*xx - xt*xy) / determinant
	// A plane must explain three quarters of the variance. That rejects noise without a second fit.
	slope2 := a*a + b*b
	if slope2 < minSlope*minSlope || 4*(a*xt+b*yt) < 3*slopeScale*tt {
		return 0, 0, false
	}
	return int32(slopeScale * 1e6 * a / slope2), int32(slopeScale * 1e6 * b / slope2), true
}
