package live

// Overlap returns an interval that begins with the end of the one before: for each channel,
// the last sharedBytes of previous, and then its part of fresh. Both hold one channel after another.
func Overlap(previous, fresh []byte, channels, sharedBytes int) []byte {
	previousBytes, freshBytes := len(previous)/channels, len(fresh)/channels
	joined := make([]byte, 0, channels*(sharedBytes+freshBytes))
	for channel := range channels {
		end := (channel + 1) * previousBytes
		joined = append(joined, previous[end-sharedBytes:end]...)
		joined = append(joined, fresh[channel*freshBytes:][:freshBytes]...)
	}
	return joined
}
