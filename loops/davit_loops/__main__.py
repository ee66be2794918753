from davit_loops.driver import main

main()
