package main

import "fmt"

// stepKernels writes the kernels of package kernels. The methods that call them say what they compute.
func stepKernels(f *file) {
	for _, e := range f.precisions() {
		converters := ""
		for _, from := range sampleTypes {
			converters += fmt.Sprintf("%q: %s,\n", from.dtype, e.convert(from))
		}
		f.table("loops"+e.suffix(), fmt.Sprintf("loops[%s]", e.goType()), []string{
			fmt.Sprintf("convert: converters[%s]{\n%s}", e.goType(), converters),
			"toComplex: " + e.toComplex(),
			"energy: " + e.energy(),
			"sums: " + e.sums(),
			"windowReal: " + e.window("windowReal", e, false),
			"windowComplex: " + e.window("windowComplex", e, true),
			"windowRealDoubles: " + e.window("windowRealDoubles", e.doubles(), false),
			"windowComplexDoubles: " + e.window("windowComplexDoubles", e.doubles(), true),
			"multiply: " + e.multiply("multiply", false),
			"multiplyReversed: " + e.multiply("multiplyReversed", true),
			"cross: " + e.cross(),
			"dot: " + e.dot(),
			"squares: " + e.squares(),
			"absolutes: " + e.absolutes(),
			"powers: " + e.powers(),
			"magnitudes: " + e.magnitudes(),
			"scale: " + e.scale(),
			"decibels: " + e.decibels(),
			"addScaled: " + e.reduce("addScaled", e.doubles().add),
			"maxScaled: " + e.reduce("maxScaled", e.maxOrNaN),
			"addPowers: " + e.addPowers(),
			"compareReal: " + e.compare("compareReal", false),
			"compareComplex: " + e.compare("compareComplex", true),
			"sumReal: " + e.sumReal(),
			"sumComplex: " + e.sumComplex(),
			"sumCross: " + e.sumCross(),
		})
	}
	d := emitter{f, doubleBytes}
	f.table("doubleLoops"+f.set.name, "doubleLoops", []string{
		"peak: " + d.peak(),
		"energy: energy" + d.suffix(),
		"moments: " + d.moments(),
		"subtractLine: " + d.subtractLine(),
		"hash: " + d.hash(),
	})
}
