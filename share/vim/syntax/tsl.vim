" Vim syntax for tsl. Effects stand out: `do`, `<-` and `!` have a colour of their own.
if exists('b:current_syntax')
  finish
endif

syntax keyword tslConditional if else
syntax keyword tslRepeat for while in break continue
syntax keyword tslStatement return
syntax keyword tslImport import as
syntax keyword tslWordOperator and or not with
syntax keyword tslEffectWord do
syntax keyword tslBoolean true false
syntax keyword tslConstant none pi inf nan
syntax keyword tslType bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128 str datetime
syntax keyword tslTodo TODO FIXME contained

syntax match tslCall /\K\k*\ze(/
syntax match tslField /\.\@1<!\.\K\k*/ contains=tslCall
syntax match tslOperator /|>\|=>\|\.\.\.\|[-+*/%@&|~<>=]\|!=/
syntax match tslEffect /<-\|!=\@!/
syntax match tslNumber /\k\@4<!\%(0x[0-9a-fA-F_]\+\|\%(\d[0-9_]*\%(\.[0-9_]*\)\=\|\.\d[0-9_]*\)\%([eE][-+]\=\d\+\)\=j\=\)/
syntax match tslComment /#.*/ contains=tslTodo,@Spell

syntax match tslBadEscape /\\./ contained
syntax match tslEscape /\\\%([ntr0\\"']\|x\x\x\|u{\x\+}\)/ contained
syntax region tslString start=/\z(["']\)/ end=/\z1/ oneline contains=tslEscape,tslBadEscape
syntax region tslRawString start=/\<r\z(["']\)/ end=/\z1/ oneline
syntax region tslFormatString start=/\<f\z(["']\)/ end=/\z1/ oneline contains=tslEscape,tslBadEscape,tslHole,tslBrace
syntax region tslHole matchgroup=tslBrace start=/{/ end=/\%(:[^]{}()"']*\)\=}/ oneline contained contains=TOP,tslComment
syntax region tslBlock start=/{/ end=/}/ oneline transparent contained containedin=tslHole,tslBlock
syntax match tslBrace /{{\|}}/ contained

highlight default link tslConditional Conditional
highlight default link tslRepeat Repeat
highlight default link tslStatement Statement
highlight default link tslImport Include
highlight default link tslWordOperator Keyword
highlight default link tslOperator Operator
highlight default link tslEffectWord tslEffect
highlight default link tslEffect Special
highlight default link tslBoolean Boolean
highlight default link tslConstant Constant
highlight default link tslType Type
highlight default link tslTodo Todo
highlight default link tslCall Function
highlight default link tslNumber Number
highlight default link tslComment Comment
highlight default link tslString String
highlight default link tslRawString String
highlight default link tslFormatString String
highlight default link tslEscape SpecialChar
highlight default link tslBrace SpecialChar
highlight default link tslBadEscape Error

let b:current_syntax = 'tsl'
