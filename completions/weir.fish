# Completes `weir` in fish. The command itself says what fits.

function __weir_complete
    set -l typed (commandline -opc)
    set -l word (commandline -ct)
    set -l option ''
    if string match -qr -- '^--[^=]+=' "$word"
        set -l parts (string split -m 1 = -- $word)
        set -a typed $parts[1]
        set option $parts[1]=
        set word $parts[2]
    end
    set -l program (string replace -r '^~/' $HOME/ -- $typed[1])
    for line in ($program --complete $typed[2..] "$word" 2>/dev/null)
        switch $line
            case :files
                __fish_complete_path (string unescape -- "$word")
            case :folders
                __fish_complete_directories "$word"
            case :hosts
                __fish_print_hostnames
            case :programs
                __fish_complete_command
            case '*'
                printf '%s\n' $line
        end
    end | string replace -r -- '^' "$option"
end

complete -c weir -f -a '(__weir_complete)'
