from repeng_nb.cli import main

main(prog_name="repeng-nb")
