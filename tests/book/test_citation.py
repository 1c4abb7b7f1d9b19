from repeng_nb.book.citation import as_reference, read_citation, with_repository
from tests.support import ROOT


def test_one_setting_gives_the_address_to_the_citation_and_the_pages(tmp_path):
    ours, config = read_citation(tmp_path), {"html": {"home_page_in_navbar": True}}
    assert "http" not in as_reference(ours) and with_repository(config, ours) == config

    address = "https://example.org/book"
    (tmp_path / "CITATION.cff").write_text(
        (ROOT / "CITATION.cff").read_text() + f"repository-code: {address}\n"
    )
    theirs = read_citation(tmp_path)
    assert as_reference(theirs) == f"{as_reference(ours)} <{address}>"
    assert f'href="{address}"' in with_repository(config, theirs)["html"]["extra_footer"]
