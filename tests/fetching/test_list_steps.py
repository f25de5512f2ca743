"""The steps of one list, on records that no fake server would put together."""

from crawler.accounts import Profile, Side, key_of, keys_of
from crawler.fetching import records
from crawler.fetching.adapter import Page
from crawler.fetching.reads import ListRead, ListReader
from crawler.fetching.wants import Wants
from crawler.supply import Need, Paging

OWNER, SMALL = Profile("owner", "", 4, 0), Profile("small", "", 10, 10)
FAMOUS, EAGER = Profile("famous", "", 11, 0), Profile("eager", "", 0, 11)
HIDDEN = Profile("hidden", unreadable="protected")


def read_followers(*pages):
    """With a cap of 10 entries. Give the read, and the pages that it asked for."""
    profiles = {key_of(each.id): each for each in (OWNER, FAMOUS, EAGER)}
    reader = ListReader(Paging(2, 100, counts_in_lists=True), max_pages=5)
    read, asked = ListRead(key_of(OWNER.id), Side.FOLLOWERS), []
    address = reader.begin(read)
    while address:
        if address.part == records.PROFILE:
            address = reader.after_profile(read, profiles[address.account])
        else:
            page = pages[len(asked)]
            asked.append(address.part)
            body = records.encode_page(page, [key_of(entry.id) for entry in page.entries])
            address = reader.after_page(read, records.decode_page(body))
    return read, asked


def test_the_giants_of_every_page_are_reported():
    read, _ = read_followers(Page([FAMOUS, HIDDEN], "a"), Page([SMALL], "b"), Page([EAGER]))
    assert len(read.pages) == 3
    assert [each[:3] for each in read.dropped] == [
        ("famous", Side.FOLLOWERS, 11),
        ("eager", Side.FOLLOWING, 11),
    ]


def test_a_list_that_begins_again_keeps_nothing_of_its_first_attempt():
    read, asked = read_followers(Page([FAMOUS], "a"), Page([EAGER], "a"), Page([SMALL], ""))
    assert asked == ["followers/0/", "followers/0/a", "followers/1/"]
    assert [page.keys for page in read.pages.values()] == [key_of("small").to_bytes(8, "little")]
    assert not read.dropped


def test_a_list_may_name_thousands_of_giants():
    giants = [Profile(str(n), "", 10**7, 0) for n in range(3000)]
    recalled = {key_of(each.id): records.encode_profile(each) for each in (OWNER, *giants)}
    paging = Paging(len(giants), 100, counts_in_lists=True)
    wants = Wants(paging, 1, lambda address: recalled[address.account])
    wants.add(Need(reads=keys_of([OWNER.id])))
    wants.open_reads(1)
    page = records.encode_page(Page(giants), [key_of(giant.id) for giant in giants])
    for address in list(wants.unsought):
        wants.receive(address, page)
    assert [each.account_id for each in wants.parcel.dropped] == [giant.id for giant in giants]
