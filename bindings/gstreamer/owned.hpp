/// Ownership of GStreamer's objects.
#pragma once

#include <gst/gst.h>

#include <memory>
#include <string>

namespace weir::gstreamer {

struct Unref {
  void operator()(void* object) const { gst_object_unref(object); }
};

template <class T>
using ObjectPtr = std::unique_ptr<T, Unref>;

/// Does not keep its object alive, so that tracing changes no lifetime.
class WeakRef {
 public:
  explicit WeakRef(void* object) { g_weak_ref_init(&reference_, object); }
  WeakRef(const WeakRef&) = delete;
  WeakRef& operator=(const WeakRef&) = delete;
  ~WeakRef() { g_weak_ref_clear(&reference_); }

  /// Null once it has gone.
  [[nodiscard]] ObjectPtr<GstObject> get() const {
    return ObjectPtr<GstObject>{static_cast<GstObject*>(g_weak_ref_get(&reference_))};
  }

 private:
  mutable GWeakRef reference_{};
};

/// Takes over text that GLib allocated.
inline std::string taken(gchar* text) {
  const std::unique_ptr<gchar, decltype(&g_free)> owner{text, g_free};
  return text != nullptr ? text : "";
}

inline std::string name_of(void* object) { return taken(gst_object_get_name(GST_OBJECT(object))); }

inline std::string_view factory_of(GstElement* element) {
  GstElementFactory* factory = gst_element_get_factory(element);
  return factory != nullptr ? GST_OBJECT_NAME(factory) : "";
}

/// A property that is a number, a truth value or an enumeration; 0 if there is none such.
inline double number_of(void* object, const char* property) {
  const GParamSpec* spec = g_object_class_find_property(G_OBJECT_GET_CLASS(object), property);
  if (spec == nullptr || !g_value_type_transformable(spec->value_type, G_TYPE_UINT64)) return 0;
  GValue value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(object), property, g_value_init(&value, G_TYPE_UINT64));
  return static_cast<double>(g_value_get_uint64(&value));
}

}  // namespace weir::gstreamer
