#include "host/environment/folder.hpp"

#include <algorithm>
#include <filesystem>

#include "core/descriptor.hpp"
#include "host/kernel_file.hpp"

namespace weir::host {

Value absent(std::string reason) { return Fields{{"absent", std::move(reason)}}; }

Folder Folder::operator/(std::string_view name) const {
  Folder inner = *this;
  if (!name.starts_with('/') && !name.empty()) inner.path_ += '/';
  inner.path_ += name;
  return inner;
}

std::string Folder::full_path(std::string_view name) const { return root_ + (*this / name).path_; }

bool Folder::has(std::string_view name) const { return access(full_path(name).c_str(), F_OK) == 0; }

std::optional<std::string> Folder::read(std::string_view name, std::size_t most) const {
  const std::optional<std::string> text = read_kernel_file(full_path(name), most);
  if (!text) return std::nullopt;
  return std::string{trimmed(*text)};
}

std::optional<std::int64_t> Folder::read_integer(std::string_view name) const {
  return leading_integer(read(name).value_or(""));
}

std::optional<std::string> Folder::read_link(std::string_view name) const {
  std::error_code error;
  const std::filesystem::path target = std::filesystem::read_symlink(full_path(name), error);
  if (error) return std::nullopt;
  return target.filename().string();
}

std::vector<std::string> Folder::names(std::string_view prefix) const {
  std::vector<std::string> names;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(full_path(""), error), end; entry != end;
       entry.increment(error)) {
    std::string name = entry->path().filename().string();
    if (name.starts_with(prefix)) names.push_back(std::move(name));
  }
  std::ranges::sort(names, [](const std::string& one, const std::string& other) {
    return one.size() != other.size() ? one.size() < other.size() : one < other;
  });
  return names;
}

Value Folder::text(std::string_view name) const {
  const std::optional<std::string> text = read(name);
  return text && !text->empty() ? Value{*text} : lacks(name);
}

Value Folder::integer(std::string_view name) const {
  const std::optional<std::int64_t> number = read_integer(name);
  return number ? Value{*number} : lacks(name);
}

Value Folder::is_on(std::string_view name) const {
  const std::optional<std::int64_t> number = read_integer(name);
  return number ? Value{*number != 0} : lacks(name);
}

Value Folder::choice(std::string_view name) const {
  const std::string text = read(name).value_or("");
  const std::size_t open = text.find('[');
  const std::size_t close = text.find(']', open);
  return close != std::string::npos ? Value{text.substr(open + 1, close - open - 1)} : lacks(name);
}

Value Folder::lacks(std::string_view name) const {
  const std::string path = (*this / name).path_;
  if (read(name)) return absent(path + " does not give it");
  const int error = errno;
  return absent(describe_errno(path, error));
}

}  // namespace weir::host
