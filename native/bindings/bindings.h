// What Python sees. `_native.pyi` says what each part means.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

template <class T>
nb::bytes bytes_of(const std::vector<T>& records) {
  return nb::bytes(static_cast<const void*>(records.data()), records.size() * sizeof(T));
}

void bind_curation(nb::module_& module);
void bind_learning(nb::module_& module);
