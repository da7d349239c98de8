" Recognises tsl scripts by their name or their first line.
autocmd BufNewFile,BufRead *.tsl setlocal filetype=tsl
autocmd BufRead * if getline(1) =~# '^#!.*\<tsl\>' | setlocal filetype=tsl | endif
