#include "errors.h"

#include "casters.h"
#include "pyflame_vision/core/error.h"
#include "pyflame_vision/cuda/cuda.h"
#include "pyflame_vision/data/batch.h"

namespace pyflame_vision::python {
namespace {

PyObject* validation_error = nullptr;
PyObject* cuda_error = nullptr;
PyObject* decode_error = nullptr;

}  // namespace

nb::object to_python(const std::exception_ptr& thrown, const char* text) {
  const auto make = [&](PyObject* type, const Error& error) {
    return nb::handle(type)(decode_path(text != nullptr ? text : error.what()));
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const data::SampleError& error) {
    nb::object result = to_python(error.cause, error.what());
    result.attr("_position_in_batch") = error.sample;
    return result;
  } catch (const FileError& error) {
    return nb::handle(PyExc_OSError)(error.code, std::generic_category().message(error.code),
                                     decode_path(error.path));
  } catch (const DecodeError& error) {
    return make(decode_error, error);
  } catch (const ValidationError& error) {
    return make(validation_error, error);
  } catch (const TypeError& error) {
    return make(PyExc_TypeError, error);
  } catch (const cuda::CudaError& error) {
    return make(cuda_error, error);
  } catch (const Error& error) {
    return make(PyExc_RuntimeError, error);
  }
}

void bind_errors(nb::module_& module) {
  // The classes are Python's, so that they are documented, typed and pickled like any other.
  module.def("set_error_types",
             [](nb::type_object validation, nb::type_object decode, nb::type_object gpu) {
               validation_error = validation.release().ptr();
               decode_error = decode.release().ptr();
               cuda_error = gpu.release().ptr();
             });
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    const nb::object error = to_python(thrown);
    PyErr_SetObject(error.type().ptr(), error.ptr());
  });
}

}  // namespace pyflame_vision::python
