package tinymodel

import (
	"encoding/binary"
	"io"
	"math"
	"slices"
)

// The types of a GGUF file's metadata.
const (
	typeUint32  = 4
	typeInt32   = 5
	typeFloat32 = 6
	typeString  = 8
	typeArray   = 9
)

var order = binary.LittleEndian

// A file is a GGUF file of version 3, in its three sections.
type file struct {
	metadata, index, data []byte
	keys, tensors         uint64
}

func (f *file) key(name string, valueType uint32) {
	f.keys++
	f.metadata = order.AppendUint32(appendString(f.metadata, name), valueType)
}

func (f *file) text(name, value string) {
	f.key(name, typeString)
	f.metadata = appendString(f.metadata, value)
}

func (f *file) count(name string, value int) {
	f.key(name, typeUint32)
	f.metadata = order.AppendUint32(f.metadata, uint32(value))
}

func (f *file) real(name string, value float32) {
	f.key(name, typeFloat32)
	f.metadata = order.AppendUint32(f.metadata, math.Float32bits(value))
}

func (f *file) array(name string, itemType uint32, length int) {
	f.key(name, typeArray)
	f.metadata = order.AppendUint64(order.AppendUint32(f.metadata, itemType), uint64(length))
}

func (f *file) texts(name string, values []string) {
	f.array(name, typeString, len(values))
	for _, value := range values {
		f.metadata = appendString(f.metadata, value)
	}
}

func numbers[T int32 | float32](f *file, name string, itemType uint32, values []T) {
	f.array(name, itemType, len(values))
	f.metadata, _ = binary.Append(f.metadata, order, values) // fails only for a type of no fixed size
}

// tensor adds float32 weights. The innermost dimension comes first.
func (f *file) tensor(name string, weights []float32, dimensions ...int) {
	const float32Tensor = 0
	f.tensors++
	f.index = order.AppendUint32(appendString(f.index, name+".weight"), uint32(len(dimensions)))
	for _, size := range dimensions {
		f.index = order.AppendUint64(f.index, uint64(size))
	}
	f.index = order.AppendUint64(order.AppendUint32(f.index, float32Tensor), uint64(len(f.data)))
	f.data, _ = binary.Append(f.data, order, weights)
	f.data = aligned(f.data)
}

func (f *file) writeTo(w io.Writer) error {
	head := order.AppendUint64(order.AppendUint64(order.AppendUint32([]byte("GGUF"), 3), f.tensors), f.keys)
	_, err := w.Write(append(aligned(slices.Concat(head, f.metadata, f.index)), f.data...))
	return err
}

func appendString(dst []byte, s string) []byte {
	return append(order.AppendUint64(dst, uint64(len(s))), s...)
}

func aligned(b []byte) []byte {
	const alignment = 32
	return append(b, make([]byte, -len(b)&(alignment-1))...)
}
