# cmake -DFOLDER=DIR -DOUTPUT=FILE -P embed_folder.cmake: defines embedded_files() of assets.h as the folder's files.
# The assembler includes the bytes, which takes no time, unlike compiling them as an array.
set(type.html "text/html; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.txt "text/plain; charset=utf-8")
set(type.svg "image/svg+xml")
set(type.woff2 "font/woff2")

file(GLOB_RECURSE files RELATIVE ${FOLDER} ${FOLDER}/*)
foreach(file ${files})
  get_filename_component(extension ${file} LAST_EXT)
  if(NOT DEFINED type${extension})
    message(FATAL_ERROR "${file} has no content type: add one to ${CMAKE_CURRENT_LIST_FILE}")
  endif()
  string(MAKE_C_IDENTIFIER podprof_web_${file} symbol)
  file(SIZE ${FOLDER}/${file} size)
  string(APPEND data "asm(R\"(.pushsection .rodata\n${symbol}: .incbin \"${FOLDER}/${file}\"\n.popsection)\");\n"
                     "extern \"C\" [[gnu::visibility(\"hidden\")]] const char ${symbol}[];\n")
  string(APPEND table "    {\"/${file}\", \"${type${extension}}\", {${symbol}, ${size}}},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"explorer/web/assets.h\"\n${data}
std::span<const podprof::web::Asset> podprof::web::embedded_files() {
  static constexpr Asset kFiles[] = {\n${table}  };
  return kFiles;
}\n")
