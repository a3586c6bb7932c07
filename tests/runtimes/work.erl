%% SPDX-License-Identifier: GPL-2.0
%% -run work main SECONDS: outer/3 calls hot/2, which computes, and same/2, which calls native code.
-module(work).
-export([main/1]).

hot(0, Sum) -> Sum;
hot(Count, Sum) -> hot(Count - 1, (Sum * 31 + Count) band 16#ffffff).

same(A, B) when A =:= B -> 1;
same(_, _) -> 0.

cpu_ms() -> element(1, statistics(runtime)).

outer(A, B, End) ->
    Sum = hot(100000, 0) + same(A, B),
    case cpu_ms() < End of
        true -> outer(A, B, End);
        false -> Sum
    end.

main([Seconds]) ->
    outer(lists:seq(1, 100000), lists:reverse(lists:seq(100000, 1, -1)), cpu_ms() + 1000 * list_to_integer(Seconds)),
    halt().
