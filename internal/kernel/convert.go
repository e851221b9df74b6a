package kernel

// Convert returns values in another precision: in the buffer, or where they are if it is their own.
func Convert[To, From Float](buffer *[]To, values []From) []To {
	if same, ok := any(&values).(*[]To); ok {
		return *same
	}
	typed[func(dst []To, src []From)](widen, narrow)(Resize(buffer, len(values)), values)
	return *buffer
}

var widen, narrow = portable(convertPortable[float64, float32]), portable(convertPortable[float32, float64])

func convertPortable[To, From Float](dst []To, src []From) {
	for i, x := range src {
		dst[i] = To(x)
	}
}
