package main

import (
	"errors"
	"fmt"
	"go/types"
	"regexp"
	"strings"

	"golang.org/x/tools/go/packages"
)

// unpromised matches the paths of packages that are not for other modules. The demo is
// there to be read and copied, and exports only what the command needs.
var unpromised = regexp.MustCompile(`/(internal|node_modules|web/demo)(/|$)`)

// goNames lists what other modules may rely on.
func goNames() (lines []string, err error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes}, "./...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the Go packages do not compile")
	}
	for _, p := range loaded {
		if p.Name == "main" || unpromised.MatchString(p.PkgPath) {
			continue
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				for _, line := range describe(object) {
					lines = append(lines, "go "+strings.SplitN(p.PkgPath, "/", 4)[3]+"."+name+line)
				}
			}
		}
	}
	return lines, nil
}

// describe gives fields and methods a line each, since adding one breaks nobody. An
// interface is one line, since adding to it does.
func describe(object types.Object) []string {
	switch object := object.(type) {
	case *types.Const:
		return []string{fmt.Sprintf(" %s = %s", typeText(object.Type()), object.Val())}
	case *types.TypeName:
		fields, isStruct := object.Type().Underlying().(*types.Struct)
		lines := []string{" " + typeText(object.Type().Underlying())}
		if isStruct {
			lines[0] = " struct"
			for field := range fields.Fields() {
				if field.Exported() {
					lines = append(lines, "."+field.Name()+" "+typeText(field.Type()))
				}
			}
		}
		for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
			if method.Obj().Exported() {
				lines = append(lines, "."+method.Obj().Name()+" "+typeText(method.Type()))
			}
		}
		return lines
	}
	return []string{" " + typeText(object.Type())}
}

// typeText leaves out the names of parameters, which callers do not depend on.
func typeText(t types.Type) string {
	if f, ok := t.(*types.Signature); ok {
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func unnamed(tuple *types.Tuple) *types.Tuple {
	var variables []*types.Var
	for v := range tuple.Variables() {
		variables = append(variables, types.NewParam(0, nil, "", v.Type()))
	}
	return types.NewTuple(variables...)
}
