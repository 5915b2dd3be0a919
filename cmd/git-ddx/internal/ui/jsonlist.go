package ui

// JSONList prints a JSON array of n values, one to a line. item appends the i'th, already encoded.
// After an error nothing has been printed.
func (s *Stream) JSONList(n int, item func(out []byte, i int) ([]byte, error)) (err error) {
	const chunkSize = 1 << 18
	var chunks [][]byte // so that a long list is never copied to make room
	out := append(make([]byte, 0, chunkSize), '[')
	for i := range n {
		if len(out) > chunkSize-chunkSize/16 {
			chunks, out = append(chunks, out), make([]byte, 0, chunkSize)
		}
		if out, err = item(append(out, "\n  "...), i); err != nil {
			return err
		}
		if i < n-1 {
			out = append(out, ',')
		} else {
			out = append(out, '\n')
		}
	}
	for _, chunk := range append(chunks, append(out, "]\n"...)) {
		_, _ = s.Write(chunk) // Err reports it
	}
	return nil
}
