# Tab completion for rosbench.

function __rosbench_candidates
    set -l words (commandline -opc)
    set -l typing (commandline -ct)
    set -l program (string replace -r '^~' $HOME -- $words[1])
    for candidate in ($program _complete -- $words[2..] "$typing" 2>/dev/null </dev/null)
        if test "$candidate" = :files
            __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$typing")
        else
            printf '%s\n' $candidate
        end
    end
end

complete -c rosbench -c bench -f -a '(__rosbench_candidates)'
