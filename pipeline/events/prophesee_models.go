package events

// model is what the vendor's reader assumes of a camera where the header is silent.
type model struct {
	size     Size
	encoding string
}

var (
	vgaEVT2 = model{Size{640, 480}, "evt2"}
	vgaEVT3 = model{Size{640, 480}, "evt3"}
	hdEVT2  = model{Size{1280, 720}, "evt2"}
	hdEVT3  = model{Size{1280, 720}, "evt3"}
	genX320 = model{size: Size{320, 320}}
)

// propheseeModels goes by the header's system_ID.
var propheseeModels = map[int]model{
	21: vgaEVT2, 23: vgaEVT2, 25: vgaEVT2, 28: vgaEVT2, 29: vgaEVT2, 33: vgaEVT2, 34: vgaEVT2, 35: vgaEVT2,
	41: vgaEVT2, 151: vgaEVT2, 153: vgaEVT2, 161: vgaEVT2, 162: vgaEVT2,
	40: vgaEVT3,
	26: hdEVT2, 31: hdEVT2, 39: hdEVT2,
	30: hdEVT3, 46: hdEVT3, 48: hdEVT3, 49: hdEVT3, 50: hdEVT3,
	59: genX320, 64: genX320,
}
